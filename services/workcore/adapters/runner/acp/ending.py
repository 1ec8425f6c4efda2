"""What a conversation tells its caller: while it runs, and when it is over."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from workcore.contracts.evidence import Action, Cause, Claim, Outcome, Session, Usage

Mask = Callable[[str], str]
"""Hides secrets. It must see a text before that is cut, as half a secret is no longer recognised."""


class Listener(Protocol):
    """Only `permit` may wait."""

    def session(self, session: Session) -> None:
        """The session is open, and has not been prompted yet."""

    def alive(self) -> None:
        """The agent sent something."""

    def activity(self, line: str) -> None: ...

    def log(self, text: str) -> None:
        """Readable native output, in pieces that can end anywhere. It is not masked."""

    def usage(self, usage: Usage) -> None:
        """All that this attempt is known to have spent so far."""

    async def permit(self, action: Action) -> bool:
        """Asked only for the kinds of tool that the role sets to `ask`. Cancelled if the agent ends."""


@dataclass(frozen=True, kw_only=True)
class Ending:
    outcome: Outcome
    cause: Cause | None = None
    reason: str = ""
    resets_at: datetime | None = None
    claim: Claim = field(default_factory=Claim)
    """Cut to fit the ledger. Without a verdict it still holds the agent's last plan."""
    reply: str = ""
    """The agent's final message, whole."""
    findings: list[str] = field(default_factory=list)
    session: Session | None = None
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
