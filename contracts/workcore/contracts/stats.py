"""Which agent to use: what the attempts of a period came to. An unknown cost is `None`, never zero."""

from datetime import datetime

from workcore.contracts.base import Model

DEFAULT_DAYS = 30
MAX_DAYS = 366


class ProfileStats(Model):
    """One profile in one role, over its attempts that have ended."""

    role: str
    profile: str
    attempts: int
    pass_rate: float | None
    """The share that passed, leaving out those that were stopped or asked a question."""
    completion_rate: float | None
    """Of the generations that it took part in, the share that completed rather than failed."""
    rounds: float
    """The last round that it played in a generation, on average."""
    seconds: float | None
    """The median running time of an attempt."""
    usd: float | None
    """The mean cost of the attempts that reported one."""
    unpriced: int
    """How many attempts reported no cost."""


class MergeStats(Model):
    """Merged pull requests, and what all the attempts for each one cost."""

    profile: str | None = None
    """Whose change was the last. None stands for all pull requests."""
    merged: int = 0
    usd: float | None = None
    """The mean cost of those whose whole cost is known."""
    unpriced: int = 0
    """How many had an attempt that reported no cost."""


class Stats(Model):
    since: datetime
    profiles: list[ProfileStats]
    merges: MergeStats
    merges_by_profile: list[MergeStats]
