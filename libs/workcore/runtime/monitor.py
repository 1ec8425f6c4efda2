"""`/healthz`, `/readyz` and `/metrics`, for any process."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router

from workcore.runtime import metrics
from workcore.runtime.host import Host
from workcore.runtime.http import listening

CHECK_SECONDS = 2

log = logging.getLogger(__name__)


@asynccontextmanager
async def monitored(host: Host) -> AsyncIterator[None]:
    async def alive(_: Request) -> Response:
        return liveness()

    async def ready(_: Request) -> Response:
        return await readiness(host)

    async def scraped(_: Request) -> Response:
        return await scrape(host)

    routes = [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", scraped)]
    async with listening(Router(routes), host.settings.host, host.settings.monitor_port) as url:
        host.monitor_url = url
        yield


def liveness() -> Response:
    """Says nothing of Postgres or NATS: restarting a service would not mend either."""
    return PlainTextResponse("alive\n")


async def readiness(host: Host) -> Response:
    if not host.serving:
        return PlainTextResponse("starting or draining\n", 503)
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            for check in list(host.checks):
                await check()
    except Exception as error:
        # Anybody may ask, so the cause, which can name hosts and logins, goes to the log alone.
        log.warning("not ready: %r", error)
        return PlainTextResponse("Postgres or NATS does not answer; see the log\n", 503)
    return PlainTextResponse("ready\n")


async def scrape(host: Host) -> Response:
    """A gauge that cannot be read in an outage is left out, rather than shown stale."""
    gauges = (asyncio.wait_for(gauge(), CHECK_SECONDS) for gauge in host.gauges)
    found = await asyncio.gather(*gauges, return_exceptions=True)
    readings = [*metrics.counted(), *(each for each in found if isinstance(each, metrics.Reading))]
    return Response(metrics.exposition(readings), media_type=metrics.CONTENT_TYPE)
