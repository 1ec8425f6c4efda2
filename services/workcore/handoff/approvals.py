"""Asking a person, and getting the answer to the agent: the one that asked, or else the next."""

from datetime import datetime, timedelta

from workcore.contracts.base import digest, shorten
from workcore.contracts.envelope import stable_id
from workcore.contracts.events import (
    ApprovalDecided,
    ApprovalExpired,
    ApprovalRequested,
    PermissionAnswered,
    StepRequested,
)
from workcore.contracts.evidence import Action, Grant
from workcore.handoff import record
from workcore.handoff.life import Asked, Life
from workcore.handoff.steps import end_step
from workcore.runtime.decider import Decisions


def ask(life: Life, approval: str, action: Action, now: datetime) -> Decisions:
    if approval in life.approvals:
        return
    live = life.live
    life.approvals[approval] = Asked(action=action, attempt=live.id if live else None)
    who = f"{live.profile} may not {action.kind} unasked" if live else "The flow asks a person"
    yield ApprovalRequested(
        approval=approval,
        action=action,
        attempt=live.id if live else None,
        runner=live.runner if live else None,
        expires_at=now + timedelta(minutes=life.config.limits.approval_minutes),
        reason=f"{who}: {shorten(action.title, 1000)}",
    )


def answered(life: Life, answer: ApprovalDecided | ApprovalExpired) -> Decisions:
    asked = life.approvals.get(answer.approval)
    if asked is None or asked.allowed is not None:
        return
    asked.allowed, asked.answer = isinstance(answer, ApprovalDecided) and answer.allowed, answer.reason
    if isinstance(answer, ApprovalDecided) and answer.note:
        record.hear(life, answer.by, f'On "{shorten(asked.action.title, 200)}": {answer.note}')
    live = life.live
    if live and live.id == asked.attempt:
        yield PermissionAnswered(
            runner=live.runner,
            attempt=live.id,
            approval=answer.approval,
            allowed=asked.allowed,
            reason=asked.answer,
        )


def gate(life: Life, step: StepRequested, now: datetime) -> Decisions:
    """An `approve` step. The answer counts for the plan and the tree that stood when it was asked."""
    assert life.about is not None
    plan = life.memory.plan
    bound_to = digest(step.approve, plan and plan.digest, life.tree)
    approval = stable_id(life.about.workid, step.number, life.launches)[:12]
    asked = life.approvals.get(approval)
    if asked is None:
        detail = life.memory.progress[-1].summary if life.memory.progress else ""
        action = Action(kind="step", title=step.approve or "Go on?", detail=detail, digest=bound_to)
        yield from ask(life, approval, action, now)
    elif asked.allowed is not None:
        yield from end_step(life, passed=asked.allowed, summary=asked.answer)


def pending(life: Life) -> str | None:
    """What the Work waits for, if it waits for an approval."""
    for approval, asked in life.approvals.items():
        if asked.allowed is None:
            return f"Approval {approval} is open: {shorten(asked.action.title, 1000)}"
    return None


def grants(life: Life) -> list[Grant]:
    return [
        Grant(approval=approval, action=asked.action, allowed=asked.allowed)
        for approval, asked in life.approvals.items()
        if asked.allowed is not None
    ]
