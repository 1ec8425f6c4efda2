"""`vault:MOUNT/PATH#FIELD`: a field in HashiCorp Vault's key/value engine, version 1 or 2."""

from collections.abc import Mapping
from contextlib import closing
from urllib.parse import quote

from workcore.adapters.secrets import file
from workcore.providers.secrets import SecretUnavailable, missing_extra

TIMEOUT_SECONDS = 10


def read(locator: str, environ: Mapping[str, str], /) -> str:
    path, _, field = locator.rpartition("#")
    if not (field and "/" in path.strip("/")):
        raise SecretUnavailable("write it as vault:MOUNT/PATH#FIELD")
    fields = _fields(path.strip("/"), environ)
    if field not in fields:
        raise SecretUnavailable(f"it has no such field; use one of {', '.join(sorted(fields))}")
    if not isinstance(value := fields[field], str):
        raise SecretUnavailable("the field is not text; store it as a string")
    return value


def _token(environ: Mapping[str, str]) -> str:
    try:
        return (environ.get("VAULT_TOKEN") or file.read("~/.vault-token", environ)).strip()
    except SecretUnavailable:
        raise SecretUnavailable("there is no Vault token; export VAULT_TOKEN, or run `vault login`") from None


def _fields(path: str, environ: Mapping[str, str]) -> dict[str, object]:
    try:
        from hvac import adapters, exceptions
    except ImportError:
        raise missing_extra("vault") from None
    if not (address := environ.get("VAULT_ADDR")):
        raise SecretUnavailable("VAULT_ADDR is not set; export the address of your Vault")
    vault = adapters.RawAdapter(
        base_uri=address,
        token=_token(environ),
        namespace=environ.get("VAULT_NAMESPACE"),
        verify=environ.get("VAULT_CACERT") or True,  # type: ignore[arg-type]  # the stubs omit paths
        timeout=TIMEOUT_SECONDS,
    )
    try:
        with closing(vault):
            # As `vault kv get` does: any token that may read a path may ask where its engine is mounted.
            mount = vault.get(f"/v1/sys/internal/ui/mounts/{quote(path)}").json()["data"]
            if mount["type"] != "kv":
                raise SecretUnavailable("that mount is no key/value engine; name one that is")
            if (mount["options"] or {}).get("version") != "2":
                return dict(vault.get(f"/v1/{quote(path)}").json()["data"])
            versioned = f"{mount['path']}data/{path.removeprefix(mount['path'])}"
            return dict(vault.get(f"/v1/{quote(versioned)}").json()["data"]["data"])
    except exceptions.InvalidPath:
        raise SecretUnavailable(f"Vault has nothing there; store it with `vault kv put {path}`") from None
    except exceptions.Forbidden:
        raise SecretUnavailable("Vault denied it; check the mount, and that your token may read it") from None
    # Only the kind of error is told: its text may quote a header or an answer.
    except (exceptions.VaultError, OSError, ValueError, TypeError, KeyError) as error:
        raise SecretUnavailable(
            f"Vault gave no usable answer ({type(error).__name__}); check VAULT_ADDR, and that it is unsealed"
        ) from None
