"""No sandbox of Workcore's: the pod or machine that the runner is on is the boundary."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from workcore.adapters.runner.sandboxes.probe import try_promises
from workcore.adapters.runner.sandboxes.processes import Running, supervised
from workcore.adapters.runner.sandboxes.report import Claims, report
from workcore.contracts.capabilities import EXTERNAL_SANDBOX, Can, Provider
from workcore.providers.sandbox import Confined, Confinement
from workcore.providers.tools import Tools

_ACCEPT = f"if the pod or machine is the boundary, say so with `accept: [{EXTERNAL_SANDBOX}]`"
_CLAIMS = Claims(
    name="external",
    offers=[Can.NETWORK_OPEN, Can.NETWORK_PORTS],
    repair=_ACCEPT,
    remedies=dict.fromkeys(Can, _ACCEPT),
)


class External:
    name = "external"

    def __init__(self, tools: Tools) -> None:
        pass

    async def probe(self) -> Provider:
        return await report(_CLAIMS, _no_version, lambda: try_promises(self, "open", ports=True))

    @asynccontextmanager
    async def start(
        self, argv: Sequence[str], confinement: Confinement, *, terminal: int | None = None
    ) -> AsyncIterator[Confined]:
        async with supervised(argv, env=confinement.env, cwd=confinement.cwd, terminal=terminal) as process:
            yield Running(process)


async def _no_version() -> str:
    return ""
