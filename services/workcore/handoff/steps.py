"""Ending the current step, and with it all that only mattered while it ran."""

from workcore.contracts.events import ApprovalWithdrawn, StepEnded
from workcore.handoff.life import Life
from workcore.runtime.decider import Decisions


def end_step(life: Life, *, passed: bool, summary: str) -> Decisions:
    yield from withdraw_approvals(life, "The step is over.")
    life.steps_done += 1
    step = life.steps.pop(life.steps_done)
    life.strikes, life.why, life.rate_limits = {}, "", 0
    if life.handover and life.handover.role:
        life.handover = None
    engine, name = life.config.flow.engine, step.role or step.check or "approve"
    if step.role in life.config.flow.writers:
        life.passed_on = {}
    elif engine and passed and life.tree:
        life.passed_on[name] = life.tree
    yield StepEnded(
        number=step.number,
        passed=passed,
        summary=summary,
        tree=life.tree,
        engine=engine.engine if engine else None,
        cursor=step.cursor,
        reason=f"Step {step.number}, {name}, {'passed' if passed else 'failed'}.",
    )


def withdraw_approvals(life: Life, reason: str) -> Decisions:
    yield from (
        ApprovalWithdrawn(approval=approval, reason=reason)
        for approval, asked in life.approvals.items()
        if asked.allowed is None
    )
    life.approvals = {}
