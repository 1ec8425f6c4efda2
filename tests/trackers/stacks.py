"""The kernel, the gateway and `trackers` in one process with the test. With no runner, Works only open."""

import asyncio
from contextlib import asynccontextmanager

from workcore.client import Client
from workcore.contracts.config import Config
from workcore.runtime.host import KERNEL, hosting


@asynccontextmanager
async def stack(settings, *services):
    async with hosting([*KERNEL, "gateway", *services], settings) as host:
        with Client(host.url, settings.secret("owner_token")) as client:
            yield host, client


async def connected(host, client, project, environ, connection, members=(), **others):
    await host.environments.share(project, environ)
    config = Config(
        connections={"hub": connection, **others},
        triggers=[{"from": "hub", "label": "agent"}],
        deliver={"pull_request": next(iter(others), None)},
        members={"ada": {"identities": list(members)}},
    )
    await asyncio.to_thread(client.apply, config, project)
    await eventually(lambda: any(each.project == project for each in client.hookups()))


async def eventually(find):
    async with asyncio.timeout(45):
        while not (found := await asyncio.to_thread(find)):
            await asyncio.sleep(0.05)
    return found
