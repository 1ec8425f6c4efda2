"""Turns each state's `wake_at`, and changes to what it watches, into events like any other."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from workcore.contracts.envelope import Address, new_event
from workcore.contracts.events import TimerFired
from workcore.runtime import topology
from workcore.runtime.bus import Bus
from workcore.runtime.ledger import Change, Due, Ledger
from workcore.runtime.letters import Letter

LONGEST_SLEEP = timedelta(seconds=5)
"""Bounds how late a timer is that another replica set, or that a sleeping laptop missed."""

log = logging.getLogger(__name__)


class Timers:
    def __init__(self, service: str, ledger: Ledger, bus: Bus) -> None:
        self._service, self._ledger, self._bus = service, ledger, bus
        self._next = datetime.now(UTC)
        self._editions: dict[str, int] = {}
        self._poked = asyncio.Event()

    def notice(self, changes: Iterable[Change]) -> None:
        """Look at once if a commit has made something due before the next planned look."""
        for change in changes:
            state = change.state
            if state.wake_at is not None and state.wake_at < self._next:
                self._poked.set()
            if state.edition and self._editions.get(change.key) != state.edition:
                self._editions[change.key] = state.edition
                self._poked.set()

    async def run(self) -> None:
        while True:
            self._poked.clear()
            now = datetime.now(UTC)
            self._next = now + LONGEST_SLEEP
            try:
                due, following = await self._ledger.due(now)
                await self._bus.post(self._letter(each) for each in due)
                self._next = min(self._next, following or self._next)
            except Exception as error:
                log.warning("%s's timers will try again: %r", self._service, error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._poked.wait(), (self._next - datetime.now(UTC)).total_seconds())

    def _letter(self, due: Due) -> Letter:
        fired = TimerFired(service=self._service, state=due.key)
        # Replicas name one occasion alike, so the broker and the ledger take it once.
        event = new_event(
            fired, Address(space=due.space), service=self._service, key=f"{due.key}/{due.occasion}"
        )
        return Letter(topology.timers_of(self._service), event.id, event.encode())
