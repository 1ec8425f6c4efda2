"""An approval is for one action, is decided once, and is applied once."""

import pytest

from tests.kernel.runner import HANG, turn
from tests.kernel.test_reaper import fall_silent
from tests.kernel.world import SOLO, Kernel
from workcore.contracts import events as e
from workcore.contracts.events.attempts import Pending
from workcore.contracts.evidence import Action
from workcore.testing.deciders import WORK

PUSH = Action(kind="execute", title="git push", digest="d")
UNANSWERED = [Pending(approval="a1", action=PUSH)]
GATED = {"flows": {"default": ["plan", {"approve": "Good plan?", "on_fail": "plan"}, "execute"]}}


def asking(*later):
    kernel = Kernel(**SOLO).run(execute=[HANG, *later])
    kernel.tell(
        e.PermissionAsked(runner="local", attempt="1", approval="a1", action=PUSH), WORK, "runner/local"
    )
    kernel.settle()
    return kernel


def grants(kernel):
    return [[(grant.approval, grant.allowed) for grant in task.grants] for task in kernel.tasks]


def answer(kernel, action, note=None):
    return kernel.steer(action, note, approval=kernel.work.approvals[-1].id)


@pytest.mark.parametrize(("action", "allowed"), [("approve", True), ("deny", False)])
def test_the_first_answer_reaches_the_waiting_agent_and_no_later_one_counts(action, allowed):
    kernel = asking()
    assert kernel.standing == ("waiting", "approval")
    kernel.steer(action, approval="a1").steer("deny" if allowed else "approve", approval="a1")
    assert [each.allowed for each in kernel.of(e.PermissionAnswered)] == [allowed]
    assert [each.applied for each in kernel.of(e.SteeringSettled)] == [True, False]
    assert (kernel.work.status, kernel.work.approvals[0].by) == ("running", "ada")


def test_with_the_process_gone_the_work_waits_and_the_next_attempt_applies_the_answer_once():
    kernel = asking(turn("crashed", applied=["a1"]))
    kernel.end("stopped", cause="drain", unanswered=UNANSWERED)
    assert (*kernel.standing, len(kernel.tasks)) == ("waiting", "approval", 1)
    assert grants(kernel.steer("approve", approval="a1")) == [[], [("a1", True)], []]


def test_an_answer_that_crosses_the_agents_end_goes_to_the_next_attempt():
    kernel = asking().steer("approve", approval="a1")
    kernel.end("crashed", unanswered=UNANSWERED)
    assert grants(kernel) == [[], [("a1", True)]] and len(kernel.of(e.ApprovalRequested)) == 1


def test_a_question_that_is_overtaken_by_its_attempts_end_is_still_asked():
    kernel = Kernel(**SOLO).run(execute=[turn("crashed", unanswered=UNANSWERED)])
    assert grants(kernel.steer("deny", approval="a1")) == [[], [("a1", False)]]


def test_nobody_is_kept_answering_the_questions_of_a_turn_that_broke_down():
    work = Kernel(**SOLO).run(execute=[turn("provider_error", unanswered=UNANSWERED)]).work
    assert (work.status, [each.state for each in work.approvals]) == ("completed", ["moot"])


def test_an_answer_that_a_lost_attempt_may_have_used_is_not_given_again():
    kernel = asking().steer("approve", approval="a1")
    fall_silent(kernel, kernel.runner)
    kernel.runner.up = True
    kernel.beat()
    assert grants(kernel) == [[], []]


def test_an_answer_that_overtakes_its_question_counts():
    kernel = Kernel(**GATED)
    with kernel.holding(e.ApprovalRequested):
        answer(kernel.run(), "approve")
    assert kernel.work.status == "completed"


def test_expiry_counts_as_no():
    kernel = asking()
    kernel.wait(hours=24.1)
    kernel.steer("approve", approval="a1")
    assert [each.allowed for each in kernel.of(e.PermissionAnswered)] == [False]
    assert kernel.work.approvals[0].state == "expired"


def test_an_approval_is_answered_only_through_its_own_work():
    kernel = (
        asking(HANG)
        .start("other")
        .steer("approve", key="other", approval="a1")
        .steer("approve", approval="b2")
    )
    kernel.wait(seconds=3)
    assert [each.applied for each in kernel.of(e.SteeringSettled)] == [False, False]
    assert not kernel.of(e.ApprovalDecided)


@pytest.mark.parametrize("action", ["cancel", "say"])
def test_an_approval_that_stops_mattering_is_moot(action):
    work = asking().steer(action, "Never mind").work
    assert work.finished and work.approvals[0].state == "moot"


def test_a_work_that_is_over_its_limit_waits_for_no_approval():
    kernel = asking()
    kernel.end("stopped", cause="usd", unanswered=UNANSWERED)
    assert (kernel.work.status, kernel.work.approvals[0].state) == ("failed", "moot")


def test_a_denied_plan_goes_back_with_the_note_and_is_asked_about_again():
    kernel = answer(Kernel(**GATED).run(), "deny", "Too wide")
    assert "Too wide" in kernel.tasks[1].handoff.memory.messages[0].text
    assert answer(kernel, "approve").launched == ["plan", "plan", "execute"]
    assert [each.state for each in kernel.work.approvals] == ["denied", "approved"]


def test_a_gate_that_is_approved_while_paused_passes_on_resume():
    kernel = answer(Kernel(**GATED).run().steer("pause"), "approve")
    assert kernel.standing == ("waiting", "resume") and kernel.steer("resume").work.status == "completed"


def test_a_gate_is_asked_anew_after_a_persons_edits():
    kernel = Kernel(**GATED).run().steer("open").steer("resume")
    assert [each.state for each in kernel.work.approvals] == ["moot", "pending"]
    assert answer(kernel, "approve").work.status == "completed"
