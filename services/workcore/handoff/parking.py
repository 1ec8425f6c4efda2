"""Saying, once, what a Work stands still for."""

from datetime import datetime

from workcore.contracts.envelope import stable_id
from workcore.contracts.events import WorkParked
from workcore.contracts.views import Awaited
from workcore.handoff.life import Life
from workcore.runtime.decider import Decisions

BLOCKING = ("capability", "login", "fix")
"""Something is wrong, where the other waits are part of the work."""


def park(life: Life, awaits: Awaited, reason: str, until: datetime | None = None) -> Decisions:
    life.wake_at = until
    occasion = stable_id(awaits, reason, until)
    if life.parked != occasion:
        yield WorkParked(
            **life.mark(),
            status="blocked" if awaits in BLOCKING else "waiting",
            awaits=awaits,
            until=until,
            reason=reason,
        )
        life.parked = occasion
