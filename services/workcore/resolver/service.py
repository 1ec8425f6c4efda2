"""The resolver's wiring."""

from contextlib import AbstractAsyncContextManager

from workcore.contracts.events import ConfigApplied, SteeringRequested, WorkFinished, WorkRequested
from workcore.resolver import space, works
from workcore.runtime.decider import Decider, by_space, by_work
from workcore.runtime.host import Host
from workcore.runtime.service import deciding

SPACE = Decider("space", space.Space, (ConfigApplied,), by_space, space.decide)
WORK = Decider(
    "work", works.Work, (WorkRequested, SteeringRequested, WorkFinished), by_work, works.decide, shares=SPACE
)
DECIDERS = (SPACE, WORK)


def serve(host: Host) -> AbstractAsyncContextManager[object]:
    return deciding(host, "resolver", DECIDERS)
