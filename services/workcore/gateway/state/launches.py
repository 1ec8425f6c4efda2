"""Joins each order with what its runner reported of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from workcore.contracts.envelope import Event
from workcore.contracts.events import AttemptEnded, AttemptLost, AttemptPlanned, AttemptStarted, Data
from workcore.contracts.events.attempts import AgentTask, CheckTask
from workcore.contracts.workstate import Attempt, Check, Launch, Shell

Report = AttemptStarted | AttemptEnded | AttemptLost


def launches(events: Sequence[Event[Data]]) -> Iterator[Launch]:
    """In the order that they were planned."""
    reports: dict[tuple[str, str], dict[type, Event[Any]]] = defaultdict(dict)
    orders: list[tuple[Event[Data], AttemptPlanned]] = []
    for event in events:
        if isinstance(event.data, Report):
            reports[event.data.attempt, event.data.runner][type(event.data)] = event
        elif isinstance(event.data, AttemptPlanned):
            orders.append((event, event.data))
    # The handoff service acted on a loss exactly when it decided something because of it.
    acted_on = {event.causationid for event in events}

    for event, order in sorted(orders, key=lambda each: each[1].sequence):
        own = reports[order.attempt, order.runner]
        started, ended, lost = own.get(AttemptStarted), own.get(AttemptEnded), own.get(AttemptLost)
        late = None
        if lost and (ended is None or lost.id in acted_on):
            late, ended = (ended.data.checkpoint if ended else None), lost
        end = _end(order, ended)
        facts = Launch(
            id=order.attempt,
            n=int(order.attempt.rpartition("-")[2]),
            step=order.step,
            round=order.round,
            runner=order.runner,
            outcome=end.outcome if ended else None,
            why=order.reason,
            reason=end.reason if ended else None,
            planned_at=event.time,
            started_at=started.time if started else None,
            ended_at=ended.time if ended else None,
            seconds=end.seconds,
            tree=end.checkpoint.tree if end.checkpoint else None,
            changed=end.changed,
            artifacts=end.artifacts,
            denied_hosts=end.denied_hosts,
            late=late,
        )
        yield _of_its_kind(facts, order, end)


def _end(order: AttemptPlanned, ended: Event[Data] | None) -> AttemptEnded:
    if ended and isinstance(ended.data, AttemptEnded):
        return ended.data
    reason = ended.data.reason if ended else ""
    return AttemptEnded(runner=order.runner, attempt=order.attempt, outcome="lost", reason=reason)


def _of_its_kind(facts: Launch, order: AttemptPlanned, end: AttemptEnded) -> Launch:
    match task := order.task:
        case AgentTask():
            return Attempt(
                **dict(facts),
                role=task.role_name,
                profile=task.profile_name,
                harness=task.profile.harness,
                model=end.model or task.profile.model,
                continuation="resume" if task.resume else "fresh",
                differed=task.differed,
                degradations=task.degradations,
                session=end.session.id if end.session else None,
                usage=end.usage,
                claim=end.claim,
            )
        case CheckTask():
            return Check(**dict(facts), name=task.name, command=task.command.run, exit_code=end.exit_code)
        case _:
            return Shell(**dict(facts), by=task.actor.name)
