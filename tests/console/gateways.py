"""A gateway by itself, and an HTTP client that holds the owner's token."""

from contextlib import asynccontextmanager

import httpx

from workcore.runtime.host import hosting


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


@asynccontextmanager
async def gateway(settings, **changes):
    headers = bearer(settings.secret("owner_token"))
    async with (
        hosting(["gateway"], settings.model_copy(update=changes)) as host,
        httpx.AsyncClient(base_url=host.url, headers=headers, timeout=30, trust_env=False) as api,
    ):
        yield api
