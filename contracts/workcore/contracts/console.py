"""The documents that the console reads beside a Work's own."""

from datetime import datetime

from workcore.contracts.base import Model
from workcore.contracts.views import WorkSummary


class SignInCode(Model):
    """It gives one session, once, until it expires."""

    code: str
    expires_at: datetime


class ConsoleSession(Model):
    """A bearer credential that expires, and that can read, start and steer, but not configure."""

    session: str


class Whoami(Model):
    name: str
    space: str
    now: datetime
    """The gateway's clock, which a browser's may differ from."""


class Lane(Model):
    works: list[WorkSummary]
    more: bool
    """Whether some were left out for the limit."""


class Board(Model):
    """Each Work is in one lane. Within a lane, the newest is first."""

    needs_person: Lane
    waiting: Lane
    """For a runner or a quota, which come by themselves."""
    running: Lane
    finished: Lane


class ProfileEntry(Model):
    name: str
    harness: str | None = None
    """None for a profile with a `command`."""
    model: str | None = None
    configured: bool = True
    """False for a preset that the configuration leaves as it is."""


class ProjectEntry(Model):
    """What a request for this project may choose from."""

    name: str
    flows: list[str]
    profiles: list[ProfileEntry]
