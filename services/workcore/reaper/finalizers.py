"""What one generation holds on which runner, until each runner has shown that it is gone."""

from datetime import datetime, timedelta

from workcore.contracts.config import Keep
from workcore.contracts.envelope import Event
from workcore.contracts.events import (
    AttemptEnded,
    AttemptLost,
    AttemptPlanned,
    CleanupRecovered,
    CleanupReported,
    CleanupRequested,
    CleanupStuck,
    Data,
    WorkClosed,
    WorkFinished,
)
from workcore.contracts.events.life import Resource
from workcore.contracts.events.signals import PullRequestClosed
from workcore.reaper.liveness import Pulses
from workcore.runtime.decider import Decisions, Draft, State

FIRST_RETRY = timedelta(minutes=1)
LAST_RETRY = timedelta(hours=6)


class Finalizer(Draft):
    runner: str
    resource: Resource
    due: datetime | None
    """None keeps the resource."""
    request: int = 0
    tries: int = 0


class Holdings(State):
    live: dict[str, str] = {}
    """The runner of each attempt that was planned and has not ended."""
    ended_early: list[str] = []
    project: str | None = None
    """Known once the generation has finished."""
    finalizers: list[Finalizer] = []
    released: bool = False
    """Its pull request is closed, so no retention keeps the workspace."""
    requests: int = 0
    stuck: bool = False
    closed: bool = False


def decide(held: Holdings, event: Event[Data], now: datetime, pulses: Pulses) -> Decisions:
    match data := event.data:
        case AttemptPlanned() if data.attempt in held.ended_early:
            held.ended_early.remove(data.attempt)
        case AttemptPlanned() if held.project is None:
            held.live[data.attempt] = data.runner
        case AttemptEnded() if data.attempt not in held.live:
            held.ended_early.append(data.attempt)
        case AttemptEnded() if held.live[data.attempt] == data.runner:
            del held.live[data.attempt]
        case WorkFinished():
            held.project, held.live, held.finalizers = data.project, {}, _finalizers(data, event.time)
        case PullRequestClosed():
            held.released = True
        case CleanupReported():
            yield from _strike_off(held, data)

    for attempt, runner in list(held.live.items()):
        if pulses.is_lost(runner):
            del held.live[attempt]
            yield AttemptLost(attempt=attempt, runner=runner, reason=f"Runner {runner} is lost.")
    if held.project is not None:
        yield from _request_what_is_due(held, held.project, now)
        if not held.closed and all(each.resource != "workspace" for each in held.finalizers):
            held.closed = True
            yield WorkClosed(reason="No workspace of this Work is left.")
    held.open, held.watching = not held.closed, bool(held.live)
    held.wake_at = min((each.due for each in held.finalizers if each.due), default=None)


def _finalizers(finished: WorkFinished, at: datetime) -> list[Finalizer]:
    retention = finished.retention
    workspace: Keep = getattr(retention, finished.status)
    checkpoints = retention.checkpoints
    # A workspace is made of its checkpoints, so they outlast it.
    checkpoints = "keep" if workspace == "keep" or checkpoints == "keep" else max(workspace, checkpoints)
    days: dict[Resource, Keep] = {"workspace": workspace, "logs": retention.logs, "checkpoints": checkpoints}
    return [
        Finalizer(runner=runner, resource=resource, due=None if kept == "keep" else at + timedelta(days=kept))
        for runner in finished.runners
        for resource, kept in days.items()
    ]


def _request_what_is_due(held: Holdings, project: str, now: datetime) -> Decisions:
    for each in held.finalizers:
        if held.released and each.resource == "workspace" and not each.tries:
            each.due = now
    due = [each for each in held.finalizers if each.due and each.due <= now]
    for runner in dict.fromkeys(each.runner for each in due):
        there = [each for each in due if each.runner == runner]
        if any(each.tries for each in there) and not held.stuck:
            held.stuck = True
            yield CleanupStuck(reason=f"Runner {runner} has not answered the request to clean up.")
        held.requests += 1
        for each in there:
            each.due = now + min(FIRST_RETRY * 2 ** min(each.tries, 10), LAST_RETRY)
            each.request, each.tries = held.requests, each.tries + 1
        resources = [each.resource for each in there]
        reason = f"Retention is over for the {' and '.join(resources)} on runner {runner}."
        yield CleanupRequested(
            runner=runner, number=held.requests, project=project, resources=resources, reason=reason
        )


def _strike_off(held: Holdings, report: CleanupReported) -> Decisions:
    held.finalizers = [
        each
        for each in held.finalizers
        if each.runner != report.runner or each.resource not in report.removed
    ]
    if any(each.request == report.number for each in held.finalizers):
        held.stuck = True
        yield CleanupStuck(reason=f"Runner {report.runner} could not clean up: {report.reason}")
    elif held.stuck and not any(each.tries for each in held.finalizers):
        held.stuck = False
        yield CleanupRecovered(reason="What could not be removed before is gone now.")
