"""One connection at work: its queue of errands, its polling, and its push channel."""

import asyncio
import itertools
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from nats.aio.msg import Msg
from pydantic import ValidationError

from workcore.adapters.trackers.inbound import Inbound
from workcore.adapters.trackers.lease import while_held
from workcore.adapters.trackers.link import SERVICE, THREADS, Link
from workcore.adapters.trackers.outbound import Outbound
from workcore.contracts.base import shorten
from workcore.contracts.errands import Errand, queue_of
from workcore.contracts.events.signals import ConnectionPolled
from workcore.providers import deliveries
from workcore.providers.tracker import TIMEOUT_SECONDS, Declined, Gone, Pushing, Reading, TrackerError
from workcore.runtime import topology
from workcore.runtime.bus import BusDown
from workcore.runtime.errands import post_errands
from workcore.runtime.letters import Hopeless
from workcore.runtime.tasks import background

POLL_SECONDS = 15
DRAIN_SECONDS = 5
CATCH_UP_SECONDS = 300
OVERLAP = timedelta(minutes=1)
"""Each poll reaches back this far, for clocks that differ and lists that lag."""
RECORD_EVERY = timedelta(minutes=5)
MAX_RETRY_SECONDS = 60
DECLINED_TRIES = 70
"""What a tracker declines is tried for about an hour, in which a person may grant the permission."""

READING = "reading"

Step = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Line:
    def __init__(self, link: Link) -> None:
        self.link, self.inbound, self._outbound = link, Inbound(link), Outbound(link)
        self._polled = self._recorded = link.hookup.polled or link.hookup.since
        self._trouble = link.hookup.trouble
        self._failing: dict[str, str] = {}
        """Why each kind of call last failed, until one of its kind works. A poll mends no other."""
        self._wanted = asyncio.Event()
        self._turns = asyncio.Semaphore(THREADS)

    async def run(self) -> None:
        link = self.link
        try:
            # The embedded stack is alone, and after a crash would only wait for its own old lease.
            if link.host.settings.embedded:
                await self._serve()
            else:
                await while_held(link.host, queue_of(link.hookup), self._serve)
        finally:
            link.close()

    async def _serve(self) -> None:
        # Another replica may have written and polled meanwhile.
        link, self._outbound, self._trouble = self.link, Outbound(self.link), self.link.hookup.trouble
        self.rewind()
        async with (
            link.host.bus.consuming(SERVICE, [queue_of(link.hookup)], self._handle),
            background(self._keep_listening()),
        ):
            await self._let_the_queue_drain()
            await self._keep_polling()

    async def _let_the_queue_drain(self) -> None:
        """A webhook that has waited shows an issue as it was labelled, which a poll no longer can."""
        jetstream, durable = (
            self.link.host.bus.jetstream,
            topology.durable(SERVICE, queue_of(self.link.hookup)),
        )
        with suppress(*BusDown):
            async with asyncio.timeout(DRAIN_SECONDS):
                while topology.lag_of(await topology.ensure_durable(jetstream, durable)):
                    await asyncio.sleep(0.05)

    def reconnect(self) -> None:
        self.link.reconnect()
        if self._trouble:
            self._wanted.set()

    def rewind(self) -> None:
        """The stream may have lost what was published, so look again from what the ledger has."""
        self.inbound.forget()
        self._polled = self._recorded = self.link.hookup.polled or self.link.hookup.since
        self._wanted.set()

    async def _handle(self, batch: list[Msg]) -> None:
        by_key: dict[str | None, list[tuple[Msg, Errand]]] = defaultdict(list)
        for message in batch:
            try:
                errand = Errand.model_validate_json(message.data)
            except ValidationError as error:
                raise Hopeless(str(error)) from error
            by_key[errand.key].append((message, errand))
        if by_key.pop(None, None):
            self._wanted.set()
        await asyncio.gather(*(self._settle(key, each) for key, each in by_key.items() if key))

    async def _settle(self, key: str, waiting: list[tuple[Msg, Errand]]) -> None:
        """One key's errands are done as one. What fails comes back later, and holds up no other key."""
        errands = [errand for _, errand in waiting]
        shown = [errand.shown for errand in errands if errand.shown]

        async def take_in() -> None:
            await self.inbound.receive([signal for errand in errands for signal in errand.signals], shown)
            if any(errand.look for errand in errands):
                await self.inbound.look(key, shown, [signal for each in errands for signal in each.hearsay])

        async def propose() -> None:
            for event in {each.propose.id: each.propose for each in errands if each.propose}.values():
                await self._outbound.propose(event)

        steps: dict[str, Step] = {}
        if any(errand.look or errand.signals for errand in errands):
            steps[READING] = take_in
        if any(errand.propose for errand in errands):
            steps["the pull request for"] = propose
        if any(errand.report for errand in errands):
            steps["the comment on"] = partial(self._outbound.report, key, errands)
        async with self._turns:
            failures = [error for name in steps if (error := await self._tried(name, key, steps[name]))]
        asked = max((getattr(error, "retry_after", None) or 0 for error in failures), default=0)
        for message, _ in waiting:
            tries = message.metadata.num_delivered
            if any(tries < DECLINED_TRIES or not isinstance(error, Declined) for error in failures):
                await message.nak(asked or _backoff(tries))

    async def _tried(self, kind: str, key: str, step: Step) -> Exception | None:
        """The failure, if trying again could help."""
        try:
            await step()
        except Gone as error:
            log.warning("%s gives up on %s: %s", self.link.hookup.name, key, error)
        except Exception as error:
            log.warning("%s will try %s again: %r", self.link.hookup.name, key, error)
            if isinstance(error, TrackerError | ValidationError):
                await self._note(kind, f"{kind} {key} failed: {_told(error)}")
            return error
        await self._note(kind, None)
        return None

    async def _keep_polling(self) -> None:
        connection, failures = self.link.hookup.connection, 0
        is_told = connection.webhook_secret or connection.app_token
        interval = connection.poll_seconds or (CATCH_UP_SECONDS if is_told else POLL_SECONDS)
        while True:
            self._wanted.clear()
            try:
                await self._poll()
                pause, failures = interval, 0
            except Exception as error:
                failures += 1
                pause = getattr(error, "retry_after", None) or _backoff(failures)
                await self._note("poll", _told(error))
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._wanted.wait()

    async def _poll(self) -> None:
        hookup, started = self.link.hookup, datetime.now(UTC)
        since = max(hookup.since, self._polled - OVERLAP)
        for key in await self.link.ask(lambda tracker: list(dict.fromkeys(tracker.changed(since)))):
            if await self._tried(READING, key, partial(self.inbound.look, key)):
                await post_errands(self.link.host.bus, hookup, [Errand(key=key, look=True)])
        self._polled = started
        self._failing.pop("poll", None)
        if self._trouble != self._first_failure or started - self._recorded > RECORD_EVERY:
            await self._record(started)
            self._recorded = started

    @property
    def _first_failure(self) -> str | None:
        return next(iter(self._failing.values()), None)

    async def _note(self, kind: str, trouble: str | None) -> None:
        """`workcore status` shows the first failure that lasts."""
        if trouble is None:
            if self._failing.pop(kind, None) is None:
                return
        else:
            self._failing[kind] = trouble
        if self._trouble != self._first_failure:
            with suppress(*BusDown):
                await self._record(None)

    async def _record(self, until: datetime | None) -> None:
        hookup, trouble = self.link.hookup, self._first_failure
        if trouble and trouble != self._trouble:
            log.warning("%s does not work: %s", hookup.name, trouble)
        reason = f"{hookup.name} does not work: {trouble}" if trouble else f"{hookup.name} is up to date."
        polled = ConnectionPolled(
            project=hookup.project, connection=hookup.name, until=until, trouble=trouble, reason=reason
        )
        await self.link.publish(polled, datetime.now(UTC).isoformat())
        self._trouble = trouble

    async def _keep_listening(self) -> None:
        link, loop = self.link, asyncio.get_running_loop()

        def store(reading: Reading) -> None:
            posting = post_errands(link.host.bus, link.hookup, deliveries.errands(reading))
            asyncio.run_coroutine_threadsafe(posting, loop).result(TIMEOUT_SECONDS)

        for failures in itertools.count(1) if link.hookup.connection.app_token else ():
            channel = ExitStack()
            try:
                if not isinstance(tracker := await link.tracker(), Pushing):
                    return
                await link.run(channel.enter_context, tracker.listening(store))
                await self._note("push", None)
                self._wanted.set()
                await asyncio.Future()
            except Exception as error:
                await self._note("push", _told(error))
            finally:
                await asyncio.to_thread(channel.close)
            await asyncio.sleep(_backoff(failures))


def _told(error: Exception) -> str:
    return shorten(str(error) if isinstance(error, TrackerError) else repr(error), 1000)


def _backoff(failures: int) -> float:
    return min(2.0 ** min(failures - 2, 10), MAX_RETRY_SECONDS)
