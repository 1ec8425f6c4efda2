"""The kernel and the gateway in this process, beside real runners that can be killed."""

import asyncio
import os
import subprocess
from contextlib import asynccontextmanager, suppress

from tests.runtime.rig import until
from tests.users import PROGRAM, solo
from workcore.client import Client
from workcore.contracts.config import Config
from workcore.contracts.events.requests import Request
from workcore.runtime.host import KERNEL, hosting
from workcore.testing.repositories import make_repository


class Stack:
    def __init__(self, settings, client, folder):
        self.settings, self.client, self.folder = settings, client, folder
        self.repository = make_repository(folder / "app")
        self.runners = {}

    def ask(self, method, *arguments, **options):
        return asyncio.to_thread(method, self.client, *arguments, **options)

    async def configure(self, *turns, **config):
        await self.ask(Client.apply, Config(repository=str(self.repository), **solo(*turns, **config)), "app")

    async def start(self, key, once=None):
        return await self.ask(Client.start, Request(objective="Do it\nA confidential detail", key=key), once)

    async def until(self, key, holds):
        async with asyncio.timeout(90):
            work = await self.ask(Client.work, key)
            while not holds(work):
                work = await self.ask(Client.work, key, after=work.revision, wait=2)
        return work

    async def written(self, runner, name):
        [path] = await until(lambda: [*(self.folder / runner).glob(f"runner/workspaces/*/{name}")])
        return path

    def start_runner(self, name, heartbeat=15):
        own = {"home": self.folder / name, "runner": name, "heartbeat_seconds": heartbeat}
        own |= {"nats_url": self.settings.secret("nats_url")}
        environ = {f"WORKCORE_{key.upper()}": str(value) for key, value in own.items()}
        environ |= {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home")}
        self.runners[name] = subprocess.Popen([PROGRAM, "serve", "runner"], env=environ)

    def kill(self, name):
        self.runners[name].kill()
        self.runners[name].wait()


@asynccontextmanager
async def running(settings, folder):
    async with hosting([*KERNEL, "flow", "gateway"], settings) as host:
        with Client(host.url, settings.secret("owner_token")) as client:
            stack = Stack(settings, client, folder)
            try:
                yield stack
            finally:
                for name, runner in stack.runners.items():
                    runner.terminate()
                    with suppress(subprocess.TimeoutExpired):
                        await asyncio.to_thread(runner.wait, 10)
                    stack.kill(name)
