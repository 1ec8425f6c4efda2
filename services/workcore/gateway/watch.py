"""Waiting for a Work's state to change, without polling the ledger hard."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress

from nats.aio.msg import Msg

RECHECK_SECONDS = 2
"""Announcements are plain NATS messages, so one can be missed."""


class Watch:
    def __init__(self) -> None:
        self._watchers: dict[str, set[asyncio.Event]] = defaultdict(set)

    async def announced(self, message: Msg) -> None:
        for key in json.loads(message.data) if self._watchers else ():
            for watcher in self._watchers.get(key, ()):
                watcher.set()

    async def changes(self, space: str, key: str, seconds: float) -> AsyncIterator[None]:
        """Yields at once, and then whenever the Work may have changed, until the time is up."""
        changed, name = asyncio.Event(), f"{space}/{key}"
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        self._watchers[name].add(changed)
        try:
            yield
            while (left := deadline - clock()) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, RECHECK_SECONDS)):
                        await changed.wait()
                changed.clear()
                yield
        finally:
            self._watchers[name].discard(changed)
            if not self._watchers[name]:
                del self._watchers[name]
