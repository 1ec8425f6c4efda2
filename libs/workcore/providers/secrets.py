"""A secret store answers references of one scheme. Entry-point group: `workcore.secrets`."""

from collections.abc import Mapping
from typing import Protocol

from workcore.contracts.config import Secret
from workcore.providers.registry import installed


class SecretUnavailable(Exception):
    """Says which reference failed and what to do. Never holds a value."""


class SecretStore(Protocol):
    """The entry point is named after the scheme. It may block, so async code calls it in a thread."""

    def __call__(self, locator: str, environ: Mapping[str, str], /) -> str: ...


def reveal(reference: Secret, environ: Mapping[str, str]) -> str:
    scheme, _, locator = reference.secret.partition(":")
    stores = installed("secrets")
    if scheme not in stores:
        raise SecretUnavailable(f"no secret store is called {scheme}; use one of {', '.join(sorted(stores))}")
    store: SecretStore = stores[scheme].load()
    return store(locator, environ)
