"""The reaper's wiring."""

from contextlib import AbstractAsyncContextManager

from workcore.contracts.events import (
    AttemptEnded,
    AttemptPlanned,
    CleanupReported,
    RunnerOverdue,
    RunnerReported,
    WorkFinished,
)
from workcore.contracts.events.signals import PullRequestClosed
from workcore.reaper import finalizers, liveness
from workcore.runtime.decider import Decider, by_generation, by_space
from workcore.runtime.host import Host
from workcore.runtime.service import deciding

PULSES = Decider(
    "pulses", liveness.Pulses, (RunnerReported, RunnerOverdue), by_space, liveness.decide, snapshots=True
)
WORK = Decider(
    "work",
    finalizers.Holdings,
    (AttemptPlanned, AttemptEnded, WorkFinished, PullRequestClosed, CleanupReported),
    by_generation,
    finalizers.decide,
    shares=PULSES,
)
DECIDERS = (PULSES, WORK)


def serve(host: Host) -> AbstractAsyncContextManager[object]:
    return deciding(host, "reaper", DECIDERS)
