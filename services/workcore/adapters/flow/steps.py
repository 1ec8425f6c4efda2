"""The next step, from the cursor that the last one echoes."""

from workcore.contracts.events import Data, FlowEnded, StepEnded, StepRequested, WorkCleared
from workcore.contracts.resolution import Flow
from workcore.runtime.decider import Draft

MAX_REPEATS = 5


class Cursor(Draft):
    flow: Flow
    at: int = 0
    round: int = 1
    passed_on: dict[int, str | None] = {}
    """The tree that each step last passed on."""
    sent_back: tuple[int, str | None] | None = None
    """The step that last failed, and the tree that it failed on."""
    repeats: int = 0
    """How often the last steps ran again because the tree had changed under them."""


def following(data: Data) -> StepRequested | FlowEnded | None:
    match data:
        case WorkCleared(flow=flow) if flow.engine is None:
            if not flow.steps:
                return FlowEnded(passed=True, steps=0, reason="The flow has no steps.")
            return _request(Cursor(flow=flow), 1, f"Flow {flow.name} starts with {flow.steps[0].name}.")
        case StepEnded(engine=None) if data.cursor:
            cursor = Cursor.model_validate_json(data.cursor)
            return _after_pass(cursor, data) if data.passed else _after_failure(cursor, data)
    return None


def _after_pass(cursor: Cursor, ended: StepEnded) -> StepRequested | FlowEnded:
    steps, name = cursor.flow.steps, cursor.flow.steps[cursor.at].name
    cursor.passed_on[cursor.at] = ended.tree
    cursor.at += 1

    if (
        cursor.sent_back
        and cursor.sent_back[1] == ended.tree
        and _just_wrote_for(cursor, cursor.sent_back[0])
    ):
        judge = steps[cursor.sent_back[0]].name
        reason = f"Round {cursor.round} changed nothing, so what {judge} found still stands."
        return FlowEnded(passed=False, steps=ended.number, reason=reason)
    if cursor.sent_back and cursor.sent_back[0] < cursor.at:
        cursor.sent_back = None
    if cursor.at < len(steps):
        return _request(cursor, ended.number + 1, f"After {name} comes {steps[cursor.at].name}.")
    return _after_last(cursor, ended)


def _after_last(cursor: Cursor, ended: StepEnded) -> StepRequested | FlowEnded:
    """A person may have edited the workspace in between, and a result counts only for the tree it saw."""
    steps = cursor.flow.steps
    writers = [index for index, step in enumerate(steps) if step.role in cursor.flow.writers]
    for index in range(max(writers, default=-1) + 1, len(steps)):
        if cursor.passed_on[index] in (None, ended.tree):
            continue
        changed = f"The tree changed after {steps[index].name} saw it"
        if cursor.repeats == MAX_REPEATS:
            remedy = "if a reading role leaves files behind, have Git ignore them"
            return FlowEnded(passed=False, steps=ended.number, reason=f"{changed}, time and again; {remedy}.")
        cursor.at, cursor.repeats = index, cursor.repeats + 1
        return _request(cursor, ended.number + 1, f"{changed}.")
    return FlowEnded(passed=True, steps=ended.number, reason="Every step passed.")


def _just_wrote_for(cursor: Cursor, judge: int) -> bool:
    """Whether the step that just ended was the last one that could have mended what `judge` found."""
    writes = [step.role in cursor.flow.writers for step in cursor.flow.steps[cursor.at - 1 : judge]]
    return bool(writes) and writes[0] and not any(writes[1:])


def _after_failure(cursor: Cursor, ended: StepEnded) -> StepRequested | FlowEnded:
    steps, step = cursor.flow.steps, cursor.flow.steps[cursor.at]
    failure = f"{'Check' if step.check else 'Step'} {step.name} failed"
    why = f": {ended.summary}" if ended.summary else "."
    if step.on_fail is None:
        return FlowEnded(passed=False, steps=ended.number, reason=f"{failure}{why}")
    if cursor.round >= cursor.flow.rounds:
        reason = f"{failure} in round {cursor.round}, the last that `limits.rounds` allows{why}"
        return FlowEnded(passed=False, steps=ended.number, reason=reason)
    cursor.sent_back, cursor.round = (cursor.at, ended.tree), cursor.round + 1
    cursor.at = max(index for index in range(cursor.at) if steps[index].role == step.on_fail)
    reason = (
        f"{failure}, so the work goes back to {step.on_fail}: round {cursor.round} of {cursor.flow.rounds}."
    )
    return _request(cursor, ended.number + 1, reason)


def _request(cursor: Cursor, number: int, reason: str) -> StepRequested:
    step = cursor.flow.steps[cursor.at]
    return StepRequested(
        number=number,
        round=cursor.round,
        role=step.role,
        check=step.check,
        approve=step.approve,
        cursor=cursor.model_dump_json(exclude_none=True),
        reason=reason,
    )
