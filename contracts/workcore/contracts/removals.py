"""What `gc` answers with."""

from datetime import datetime
from typing import Literal

from workcore.contracts.base import Model


class Removal(Model):
    """One thing that the reaper is to remove."""

    key: str
    generation: int
    what: Literal["workspace", "logs", "checkpoints", "history"]
    runner: str | None = None
    due: datetime
    """When it goes; for one that is stuck, when it is next tried."""
    stuck: str | None = None
    """Why it is still there, though it was asked for."""


class Removals(Model):
    removed: list[Removal] = []
    pending: list[Removal] = []
    """Soonest first."""
    more: bool = False
    """Further Works have something to remove, later than these."""
