"""When a runner is lost: only after it stayed silent while the broker was shown to work."""

from datetime import datetime, timedelta
from typing import Literal

from workcore.contracts.envelope import Event
from workcore.contracts.events import Data, RunnerLost, RunnerOverdue, RunnerReported
from workcore.runtime.decider import Decisions, Draft, State

LATE = timedelta(seconds=6)
"""A deadline that is noticed later than this passed during an outage, or while the host slept."""


class Pulse(Draft):
    revision: int
    patience: timedelta
    phase: Literal["alive", "overdue", "last_call", "lost"] = "alive"
    deadline: datetime | None


class Pulses(State):
    runners: dict[str, Pulse] = {}

    def is_lost(self, runner: str) -> bool:
        return runner in self.runners and self.runners[runner].phase == "lost"


def decide(pulses: Pulses, event: Event[Data], now: datetime, _: None) -> Decisions:
    match event.data:
        case RunnerReported(runner=name, revision=revision, interval=interval):
            if name not in pulses.runners or pulses.runners[name].revision < revision:
                pulses.edition += pulses.is_lost(name)
                patience = timedelta(seconds=2 * interval)
                pulses.runners[name] = Pulse(revision=revision, patience=patience, deadline=now + patience)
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
