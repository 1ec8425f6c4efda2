"""Deciders without I/O: one at a time as given/when/then, or all together in a world held in memory."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, Generic, Self, TypeVar

from workcore.contracts.envelope import Address, Event, decode, new_event
from workcore.contracts.events import Data, TimerFired
from workcore.runtime.decider import Decider, S, State

D = TypeVar("D", bound=Data)
Adapter = Callable[[Event[Data]], Iterable[Event[Data]]]

START = datetime(2030, 1, 1, tzinfo=UTC)
WORK = Address(space="default", subject="fix", workid="default/fix/1")


def hear(
    decider: Decider[S], service: str, state: S, event: Event[Data], now: datetime, shared: State | None
) -> tuple[S, list[Event[Data]]]:
    """One event. The state and the decisions go through JSON, as they do through the ledger and the bus."""
    before = shared and shared.model_dump_json()
    decided = decider.apply(service, state, event, now, shared)
    assert before == (shared and shared.model_dump_json()), f"{service} wrote on the state that it shares"
    kept = decider.state.model_validate_json(state.model_dump_json())
    return kept, [decode(each.encode(), each.data.kind) for each in decided]


class Rules(Generic[S]):
    """One state of one decider: `Rules(decider).given(...).when(...)` is what it then decides."""

    def __init__(self, decider: Decider[S], shared: State | None = None) -> None:
        self.decider, self.state, self.now = decider, decider.state(), START
        self.shared = shared or (decider.shares.state() if decider.shares else None)
        self._numbers = count()

    def given(self, *facts: Data, about: Address = WORK) -> Self:
        for fact in facts:
            self.when(fact, about)
        return self

    def when(self, fact: Data, about: Address = WORK) -> list[Data]:
        event = new_event(fact, about, service="test", key=str(next(self._numbers)), time=self.now)
        assert self.decider.state_key(event), f"{self.decider.name} does not hear {fact.kind}"
        self.state, decided = hear(self.decider, "test", self.state, event, self.now, self.shared)
        return [each.data for each in decided]

    def after(self, **duration: float) -> list[Data]:
        """Let time pass, with the timer heard only at its end."""
        self.now += timedelta(**duration)
        if self.state.wake_at is None or self.state.wake_at > self.now:
            return []
        return self.when(TimerFired(service="test", state=f"{self.decider.name}:"))


class World:
    """Services and adapters on one bus. With a seed, it delays, reorders and repeats deliveries."""

    def __init__(
        self,
        services: Mapping[str, Sequence[Decider[Any]]],
        adapters: Mapping[str, Adapter],
        seed: int | None = None,
    ) -> None:
        self.now = START
        self.log: list[Event[Data]] = []
        """Each event once, in the order that it was first published."""
        self.states: dict[str, dict[str, Any]] = defaultdict(dict)
        self.held: Callable[[str, Event[Data]], bool] = lambda consumer, event: False
        """Deliveries for which this is true stay in flight."""
        self._services, self._adapters = services, adapters
        self._random = None if seed is None else random.Random(seed)
        self._in_flight: list[tuple[str, Event[Data]]] = []
        self._published: set[str] = set()
        self._causes: set[tuple[str, str, str]] = set()
        self._watched: dict[tuple[str, str], tuple[str, int]] = {}
        self._numbers = count()

    def tell(self, data: Data, about: Address, service: str = "gateway") -> None:
        self.publish(new_event(data, about, service=service, key=str(next(self._numbers)), time=self.now))

    def publish(self, event: Event[Data]) -> None:
        if event.id not in self._published:
            self._published.add(event.id)
            self.log.append(event)
        hearers = [name for name, each in self._services.items() if any(d.state_key(event) for d in each)]
        self._in_flight += [(consumer, event) for consumer in (*hearers, *self._adapters)]

    def of(self, kind: type[D]) -> list[D]:
        return [event.data for event in self.log if isinstance(event.data, kind)]

    def step(self) -> bool:
        """Deliver one event to one consumer, if any is in flight."""
        free = [index for index, delivery in enumerate(self._in_flight) if not self.held(*delivery)]
        if not free:
            return False
        consumer, event = self._in_flight.pop(self._random.choice(free) if self._random else free[0])
        if self._random and self._random.random() < 0.1:
            self._in_flight.append((consumer, event))
        self.now += timedelta(microseconds=1)
        if consumer in self._adapters:
            for answer in self._adapters[consumer](event):
                self.publish(answer.model_copy(update={"time": self.now}))
        else:
            for decider in self._services[consumer]:
                self._decide(consumer, decider, event)
            self._ring(consumer)
        return True

    def settle(self, limit: int = 20_000) -> None:
        assert any(not self.step() for _ in range(limit)), "the events never stop"

    def wait(self, **duration: float) -> None:
        """Let time pass, with each timer heard when it is due."""
        end = self.now + timedelta(**duration)
        self.settle()
        while self.now < end:
            timers = [each.wake_at for states in self.states.values() for each in states.values()]
            self.now = min([end, *(each for each in timers if each and each > self.now)])
            for service in self._services:
                self._ring(service)
            self.settle()

    def _decide(self, service: str, decider: Decider[Any], event: Event[Data]) -> None:
        key, cause = decider.state_key(event), (service, decider.name, event.id)
        if key is None or cause in self._causes:
            return
        states, shared, shared_key = self.states[service], None, ""
        if decider.shares:
            shared_key = f"{decider.shares.name}:{event.space}"
            shared = states.get(shared_key) or decider.shares.state()
        states[key], decided = hear(
            decider, service, states.get(key) or decider.state(), event, self.now, shared
        )
        if decided or not decider.snapshots:
            self._causes.add(cause)
        self._watched.pop((service, key), None)
        if shared and states[key].watching:
            self._watched[service, key] = (shared_key, shared.edition)
        for decision in decided:
            assert decision.id not in self._published, f"{service} decided {decision.data!r} twice"
            self.publish(decision)

    def _ring(self, service: str) -> None:
        states = self.states[service]
        ringing = [
            e.data.state for to, e in self._in_flight if to == service and isinstance(e.data, TimerFired)
        ]
        for key, state in states.items():
            shared_key, edition = self._watched.get((service, key), ("", 0))
            outdated = shared_key in states and states[shared_key].edition > edition
            if (outdated or (state.wake_at and state.wake_at <= self.now)) and key not in ringing:
                fired, about = TimerFired(service=service, state=key), Address(space=state.about.space)
                event = new_event(fired, about, service=service, key=str(next(self._numbers)), time=self.now)
                self._in_flight.append((service, event))
