"""Offering the notebook for the length of one attempt. Nothing that goes wrong here ends the attempt."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from importlib import import_module
from pathlib import Path

from workcore.adapters.runner.notebook.line import Exchange, Pipe
from workcore.adapters.runner.notebook.pages import Pages
from workcore.contracts.config import McpServer

NAME = "workcore"
MAX_LINES = 32
"""Open at once. Some harnesses start a server for each of their subagents."""
MAX_MESSAGES = 10_000

log = logging.getLogger(__name__)


@asynccontextmanager
async def offered(pages: Pages, folder: Path, *, expected: bool) -> AsyncIterator[McpServer]:
    """The SDK is large, so it is loaded at the first knock; if one is `expected`, while the agent starts."""
    with ExitStack() as opened:
        exchange = Exchange(folder, opened)
        porter = _Porter(pages, exchange)
        attending = asyncio.create_task(porter.attend(expected))
        try:
            yield McpServer(command=exchange.relay)
        finally:
            attending.cancel()
            await asyncio.wait([attending])


class _Porter:
    def __init__(self, pages: Pages, exchange: Exchange) -> None:
        self._pages, self._exchange = pages, exchange
        self._open: set[asyncio.Task[None]] = set()
        self._messages = 0

    async def attend(self, expected: bool) -> None:
        if expected:
            await _load()
        async with asyncio.TaskGroup() as lines:
            async for knock in self._counted(self._exchange.door):
                if knock.isdigit() and len(self._open) < MAX_LINES:
                    self._open.add(line := lines.create_task(self._answer(knock)))
                    line.add_done_callback(self._open.discard)

    async def _answer(self, knock: bytes) -> None:
        try:
            with self._exchange.line(int(knock)) as line:
                await _load()
                from workcore.adapters.runner.notebook.server import serve

                await serve(self._pages, self._counted(line.incoming), line.outgoing)
        except Exception as error:
            log.warning("a line to an agent's notebook broke: %s", type(error).__name__)

    async def _counted(self, pipe: Pipe) -> AsyncIterator[bytes]:
        async for message in pipe.lines():
            self._messages += 1
            if self._messages > MAX_MESSAGES:
                return
            yield message


async def _load() -> None:
    await asyncio.to_thread(import_module, f"{__package__}.server")
