"""When a runner is lost: only after it stayed silent while the broker was shown to work."""

from datetime import datetime, timedelta
from typing import Literal

from workcore.contracts.envelope import Event
from workcore.contracts.events import Data, RunnerLost, RunnerOverdue, RunnerReported
from workcore.runtime.decider import Decisions, Draft, State

LATE = timedelta(seconds=6)
"""A deadline that is noticed later than this passed during an outage, or while the host slept."""
REMEMBERED_JOURNALS = 100


class Pulse(Draft):
    revision: int
    patience: timedelta
    phase: Literal["alive", "overdue", "last_call", "lost"] = "alive"
    deadline: datetime | None
    journal: str = ""


class Pulses(State):
    runners: dict[str, Pulse] = {}
    replaced: list[str] = []
    """The journals of runners that have come back with another disk."""

    def is_lost(self, runner: str) -> bool:
        return runner in self.runners and self.runners[runner].phase == "lost"


def decide(pulses: Pulses, event: Event[Data], now: datetime, _: None) -> Decisions:
    match event.data:
        case RunnerReported() as report:
            _hear(pulses, report, now)
        case RunnerOverdue(runner=name, revision=revision):
            pulse = pulses.runners.get(name)
            if pulse and (pulse.phase, pulse.revision) == ("overdue", revision):
                pulse.phase, pulse.deadline = "last_call", now + pulse.patience

    for name, pulse in pulses.runners.items():
        if pulse.deadline is None or now < pulse.deadline:
            continue
        if pulse.phase == "last_call" and now - pulse.deadline < LATE:
            pulse.phase, pulse.deadline = "lost", None
            pulses.edition += 1
            reason = f"Runner {name} has not reported for {2 * pulse.patience.total_seconds():.0f} seconds."
            yield RunnerLost(runner=name, revision=pulse.revision, reason=reason)
        else:
            pulse.phase, pulse.deadline = "overdue", now + pulse.patience
            yield RunnerOverdue(
                runner=name, revision=pulse.revision, reason=f"Runner {name} is late to report."
            )
    pulses.wake_at = min((each.deadline for each in pulses.runners.values() if each.deadline), default=None)


def _hear(pulses: Pulses, report: RunnerReported, now: datetime) -> None:
    patience = timedelta(seconds=2 * report.interval)
    heard = Pulse(
        revision=report.revision, patience=patience, deadline=now + patience, journal=report.offer.journal
    )
    known = pulses.runners.setdefault(report.runner, heard)
    earlier, latest = (known, heard) if known.revision < heard.revision else (heard, known)
    pulses.runners[report.runner] = latest
    pulses.edition += earlier.phase == "lost"
    if earlier.journal != latest.journal:
        others = [each for each in pulses.replaced if each not in (earlier.journal, latest.journal)]
        pulses.replaced = [*others, earlier.journal][-REMEMBERED_JOURNALS:]
        pulses.edition += 1
