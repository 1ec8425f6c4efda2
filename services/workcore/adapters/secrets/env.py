"""`env:NAME`: a variable of whoever uses the secret."""

from collections.abc import Mapping

from workcore.providers.secrets import SecretUnavailable


def read(locator: str, environ: Mapping[str, str], /) -> str:
    if locator not in environ:
        raise SecretUnavailable(f"it is not set; run `export {locator}=...`")
    return environ[locator]
