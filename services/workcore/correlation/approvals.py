"""An approval is decided once: by the first answer, by its expiry, or by being withdrawn."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from workcore.contracts.envelope import Address, Event
from workcore.contracts.events import (
    ApprovalDecided,
    ApprovalExpired,
    ApprovalRequested,
    ApprovalWithdrawn,
    Data,
    SteeringSettled,
    TimerFired,
    WorkSteered,
)
from workcore.contracts.events.approvals import OfApproval
from workcore.runtime.decider import Addressed, Decisions, State

EARLY = timedelta(seconds=2)
"""How long an answer that overtook its question waits for it."""


class Approval(State):
    id: str = ""
    expires_at: datetime | None = None
    settled: str | None = None
    """How, in words."""
    answers: list[tuple[Address, WorkSteered]] = []


def by_approval(event: Event[Data]) -> str | None:
    data = event.data
    if isinstance(data, OfApproval) or (isinstance(data, WorkSteered) and data.action in ("approve", "deny")):
        return f"{event.space}/{data.approval}"
    return None


def decide(approval: Approval, event: Event[Data], now: datetime, _: None) -> Decisions:
    data = event.data
    if isinstance(data, ApprovalRequested):
        approval.about, approval.id, approval.expires_at = event.address, data.approval, data.expires_at
    elif isinstance(data, ApprovalWithdrawn):
        approval.settled = approval.settled or "It is no longer needed."
    elif isinstance(data, WorkSteered):
        approval.answers.append((event.address, data))

    if approval.answers and approval.expires_at is None and not isinstance(data, TimerFired):
        approval.wake_at = approval.wake_at or now + EARLY
        return

    if approval.expires_at and approval.expires_at <= now and not approval.settled:
        assert approval.about is not None
        approval.settled = "Nobody answered in time, which counts as no."
        expired = ApprovalExpired(approval=approval.id, reason=approval.settled)
        yield Addressed(expired, approval.about.subject, approval.about.workid)
    for to, answer in approval.answers:
        yield from (Addressed(each, to.subject, to.workid) for each in _answer(approval, answer, to.workid))
    approval.answers = []
    approval.open = approval.expires_at is not None and not approval.settled
    approval.wake_at = approval.expires_at if approval.open else None


def _answer(approval: Approval, answer: WorkSteered, workid: str | None) -> Iterator[Data]:
    if approval.expires_at is None or approval.about is None or approval.about.workid != workid:
        reason = f"This Work waits for no approval {answer.approval}; `show` lists its approvals."
        yield SteeringSettled(number=answer.number, applied=False, reason=reason)
    elif approval.settled:
        reason = f"Approval {approval.id} is settled already. {approval.settled}"
        yield SteeringSettled(number=answer.number, applied=False, reason=reason)
    else:
        allowed, who = answer.action == "approve", answer.actor.name
        approval.settled = f"{who} {'approved' if allowed else 'denied'} it."
        yield ApprovalDecided(
            approval=approval.id, allowed=allowed, by=who, note=answer.text, reason=approval.settled
        )
        yield SteeringSettled(number=answer.number, applied=True, reason=approval.settled)
