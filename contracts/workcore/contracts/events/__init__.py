"""The data of every event. `CATALOGUE` is the source of the JSON Schemas and the AsyncAPI document."""

from importlib import import_module
from pkgutil import iter_modules

from workcore.contracts.events.approvals import (
    ApprovalDecided,
    ApprovalExpired,
    ApprovalRequested,
    ApprovalWithdrawn,
    PermissionAnswered,
    PermissionAsked,
)
from workcore.contracts.events.attempts import (
    AttemptEnded,
    AttemptLost,
    AttemptPlanned,
    AttemptStarted,
    AttemptStopping,
    ProfileCooled,
)
from workcore.contracts.events.base import Data
from workcore.contracts.events.fleet import (
    PlanOutdated,
    RunnerLost,
    RunnerOverdue,
    RunnerReported,
    RunnerSurveyed,
    SurveyRequested,
    WorkBlocked,
    WorkCleared,
)
from workcore.contracts.events.life import (
    CleanupRecovered,
    CleanupReported,
    CleanupRequested,
    CleanupStuck,
    DeliveryReported,
    DeliveryRequested,
    FlowEnded,
    PullRequestReported,
    PullRequestRequested,
    SteeringSettled,
    StepEnded,
    StepRequested,
    TimerFired,
    WorkClosed,
    WorkFinished,
    WorkParked,
    WorkResumed,
)
from workcore.contracts.events.requests import (
    ConfigAccepted,
    ConfigApplied,
    SteeringRequested,
    WorkJoined,
    WorkOpened,
    WorkRebound,
    WorkRejected,
    WorkRequested,
    WorkSteered,
)

__all__ = [
    "CATALOGUE",
    "ApprovalDecided",
    "ApprovalExpired",
    "ApprovalRequested",
    "ApprovalWithdrawn",
    "AttemptEnded",
    "AttemptLost",
    "AttemptPlanned",
    "AttemptStarted",
    "AttemptStopping",
    "CleanupRecovered",
    "CleanupReported",
    "CleanupRequested",
    "CleanupStuck",
    "ConfigAccepted",
    "ConfigApplied",
    "Data",
    "DeliveryReported",
    "DeliveryRequested",
    "FlowEnded",
    "PermissionAnswered",
    "PermissionAsked",
    "PlanOutdated",
    "ProfileCooled",
    "PullRequestReported",
    "PullRequestRequested",
    "RunnerLost",
    "RunnerOverdue",
    "RunnerReported",
    "RunnerSurveyed",
    "SteeringRequested",
    "SteeringSettled",
    "StepEnded",
    "StepRequested",
    "SurveyRequested",
    "TimerFired",
    "WorkBlocked",
    "WorkCleared",
    "WorkClosed",
    "WorkFinished",
    "WorkJoined",
    "WorkOpened",
    "WorkParked",
    "WorkRebound",
    "WorkRejected",
    "WorkRequested",
    "WorkResumed",
    "WorkSteered",
]

CATALOGUE: dict[str, type[Data]] = {
    data.kind: data
    for module in iter_modules(__path__)
    for data in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(data, type) and issubclass(data, Data) and hasattr(data, "kind")
}
CATALOGUE = dict(sorted(CATALOGUE.items()))
