"""The handoff service's wiring."""

from contextlib import AbstractAsyncContextManager

from workcore.contracts import events
from workcore.handoff import cooldowns, lifecycle
from workcore.handoff.life import Life
from workcore.runtime.decider import Decider, by_generation, by_space
from workcore.runtime.host import Host
from workcore.runtime.service import deciding

HEARD = (
    events.WorkOpened,
    events.WorkRebound,
    events.WorkCleared,
    events.WorkBlocked,
    events.WorkSteered,
    events.StepRequested,
    events.FlowEnded,
    events.AttemptEnded,
    events.AttemptLost,
    events.PermissionAsked,
    events.ApprovalDecided,
    events.ApprovalExpired,
    events.DeliveryReported,
    events.PullRequestReported,
)

COOLDOWNS = Decider(
    "cooldowns", cooldowns.Cooldowns, (events.ProfileCooled,), by_space, cooldowns.decide, snapshots=True
)
WORK = Decider("work", Life, HEARD, by_generation, lifecycle.decide, shares=COOLDOWNS)
DECIDERS = (COOLDOWNS, WORK)


def serve(host: Host) -> AbstractAsyncContextManager[object]:
    return deciding(host, "handoff", DECIDERS)
