"""Hands a service whatever has arrived as one batch; then acknowledges, retries or dead-letters it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from nats.aio.msg import Msg

from workcore.runtime import topology
from workcore.runtime.letters import Hopeless

MAX_BATCH = 500
RETRY_SECONDS = 1

log = logging.getLogger(__name__)

Handler = Callable[[list[Msg]], Awaitable[None]]
Bury = Callable[[str, Msg, str], Awaitable[None]]


class Consumer:
    def __init__(self, name: str, subjects: Sequence[str], handle: Handler, bury: Bury) -> None:
        self.name = name
        self.durables = [topology.durable(name, subject) for subject in subjects]
        self.lag = 0
        self._handle, self._bury = handle, bury
        self._waiting: list[Msg] = []
        self._in_hand: list[Msg] = []
        self._arrived = asyncio.Event()

    async def receive(self, message: Msg) -> None:
        self._waiting.append(message)
        self._arrived.set()

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            self._in_hand, self._waiting = self._waiting[:MAX_BATCH], self._waiting[MAX_BATCH:]
            if not self._waiting:
                self._arrived.clear()
            try:
                await self._settle(self._in_hand)
            except Exception as error:
                log.warning("%s will try again: %r", self.name, error)
                # Asking the broker to resend would fail in its own outage; it resends unasked.
                await asyncio.sleep(RETRY_SECONDS)
                self._waiting = []
            self._in_hand = []

    async def extend_deadlines(self) -> None:
        """Keep slow batches from being handed to another replica."""
        while True:
            before = self._in_hand
            await asyncio.sleep(topology.ACK_WAIT_SECONDS / 3)
            if before and (self._in_hand or self._waiting):
                touches = (message.in_progress() for message in self._in_hand + self._waiting)
                await asyncio.gather(*touches, return_exceptions=True)

    async def _settle(self, batch: list[Msg]) -> None:
        try:
            await self._handle(batch)
        except Hopeless as error:
            if len(batch) > 1:
                # Halving finds the bad event, so that it fails alone.
                await self._settle(batch[: len(batch) // 2])
                await self._settle(batch[len(batch) // 2 :])
                return
            log.error("%s dead-letters an event on %s", self.name, batch[0].subject, exc_info=error)
            await self._bury(self.name, batch[0], str(error))
        for message in batch:
            await message.ack()
