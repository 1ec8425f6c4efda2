"""Hands a service whatever has arrived as one batch; then acknowledges, retries or dead-letters it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from workcore.runtime import topology
from workcore.runtime.letters import Hopeless
from workcore.runtime.tasks import background

MAX_BATCH = 500
RETRY_SECONDS = 1
ACK_DELAY_SECONDS = 0.05
"""Nobody waits for an acknowledgement, so many share one write instead of each waking the broker."""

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
        self._handled: list[Msg] = []
        self._arrived, self._owing = asyncio.Event(), asyncio.Event()

    async def receive(self, message: Msg) -> None:
        self._waiting.append(message)
        self._arrived.set()

    async def run(self) -> None:
        try:
            async with background(self._keep_acknowledging()):
                await self._keep_handling()
        finally:
            await self._acknowledge()

    async def _keep_handling(self) -> None:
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
                touches = (
                    message.in_progress() for message in self._in_hand + self._waiting if not message.is_acked
                )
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
        self._handled += batch
        self._owing.set()

    async def _keep_acknowledging(self) -> None:
        while True:
            await self._owing.wait()
            await asyncio.sleep(ACK_DELAY_SECONDS)
            self._owing.clear()
            await self._acknowledge()

    async def _acknowledge(self) -> None:
        handled, self._handled = self._handled, []
        # What is not acknowledged comes again, and is then known.
        with suppress(NatsError):
            for message in handled:
                if not message.is_acked:  # A handler may have asked for one to come again later.
                    await message.ack()
