"""No sandbox of Workcore's: the pod or machine that the runner is on is the boundary."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from workcore.adapters.runner.sandboxes.processes import Running, supervised
from workcore.contracts.capabilities import Provider
from workcore.providers.sandbox import Confined, Confinement
from workcore.providers.tools import Tools


class External:
    name = "external"

    def __init__(self, tools: Tools) -> None:
        pass

    async def probe(self) -> Provider:
        return Provider(name=self.name)

    @asynccontextmanager
    async def start(
        self, argv: Sequence[str], confinement: Confinement, *, terminal: int | None = None
    ) -> AsyncIterator[Confined]:
        async with supervised(argv, env=confinement.env, cwd=confinement.cwd, terminal=terminal) as process:
            yield Running(process)
