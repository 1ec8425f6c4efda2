"""Resume or fresh, who may review, and the record that the next attempt starts from."""

import pytest

from tests.kernel.runner import HANG, OF_SANDBOX, provider, turn
from tests.kernel.world import CONFIG, SOLO, Kernel
from workcore.contracts import events as e
from workcore.contracts.evidence import Change, Checkpoint, Claim, Session, Todo, Usage

ASKS = turn("needs_input")
MUTE = {"changed": False, "usage": Usage()}


def claude(**profile):
    return {"profiles": CONFIG["profiles"] | {"claude": {"harness": "claude", **profile}}}


def test_a_second_round_resumes_and_marks_what_is_new():
    kernel = Kernel().run(review=[turn("failed")])
    first, second = (task for task in kernel.tasks if task.role_name == "execute")
    assert (first.resume, second.resume.session.id) == (None, "1.2")
    news = [each.attempt for each in second.handoff.memory.progress if each.at > second.resume.since]
    assert news == ["check-1", "3"]


@pytest.mark.parametrize(
    ("change", "facet"),
    [
        ({"roles": {"execute": {"permissions": {"execute": "ask"}}}}, "permissions"),
        (claude(model="other"), "model"),
        (claude(sandbox={"network": "open"}), "sandbox"),
        (claude(instructions="Be brief."), "configuration"),
    ],
)
def test_what_differs_is_named_and_the_session_is_fresh(change, facet):
    kernel = Kernel(**SOLO).run(execute=[ASKS])
    kernel.configure(**change)
    attempt = kernel.steer("retry").work.attempts[1]
    assert (attempt.continuation, attempt.differed) == ("fresh", [facet]) and facet in attempt.why


def test_another_profile_never_resumes():
    task = Kernel(**SOLO).run(claude=[turn("rate_limited")]).tasks[1]
    assert (task.resume, task.differed) == (None, ["profile"])


def test_another_version_of_the_sandbox_never_resumes():
    kernel = Kernel(**SOLO).run(execute=[ASKS])
    kernel.runner.sandboxes = [provider("bubblewrap", OF_SANDBOX, version="2")]
    kernel.beat()
    assert kernel.steer("say", "Go on").tasks[1].resume is None


def test_editing_the_file_changes_no_open_work():
    kernel = Kernel(**SOLO).run(execute=[ASKS])
    kernel.configure(**claude(model="other"))
    task = kernel.steer("say", "Go on").tasks[1]
    assert task.resume and task.profile.model is None


@pytest.mark.parametrize("failure", [turn("refused", cause="session"), turn("provider_error", **MUTE)])
def test_a_failed_resume_retires_the_id(failure):
    kernel = Kernel(**SOLO).run(execute=[ASKS, failure]).steer("say", "Go on")
    assert [bool(task.resume) for task in kernel.tasks] == [False, True, False]
    assert (kernel.tasks[2].differed, kernel.played[-1]) == (["session"], "claude passed")


@pytest.mark.parametrize("how", [MUTE, {"session": Session(id="s", resumable=False, workspace="/w")}])
def test_a_session_that_never_read_its_prompt_or_cannot_be_loaded_is_not_resumed(how):
    assert Kernel(**SOLO).run(execute=[turn("crashed", **how)]).tasks[1].resume is None


def test_by_default_another_harness_reviews_and_it_shows_when_none_could():
    kernel = Kernel().run()
    assert ([task.profile_name for task in kernel.tasks], kernel.work.degradations) == (
        ["claude", "claude", "codex"],
        [],
    )
    work = Kernel().run(codex=[turn("rate_limited")]).work
    assert (work.status, work.attempts[-1].profile) == ("completed", "claude")
    assert work.degradations[0].startswith("role.same_harness")


def test_differs_from_waits_for_the_other_harness():
    kernel = Kernel(roles={"review": {"differs_from": "execute"}}).run(codex=[turn("rate_limited")])
    assert kernel.standing == ("waiting", "quota")
    kernel.wait(minutes=2)
    assert kernel.played[-1] == "codex passed"


def test_differs_from_blocks_once_every_harness_wrote_unless_that_is_accepted():
    kernel = Kernel(roles={"review": {"differs_from": "execute"}}).run(execute=[turn("auth_failed")])
    assert kernel.standing == ("blocked", "fix") and "role.same_harness" in kernel.work.reason
    kernel.configure(accept=["role.same_harness"])
    work = kernel.steer("retry").work
    assert (work.status, work.attempts[-1].profile, len(work.degradations)) == ("completed", "claude", 1)


def wordy(n, letter):
    texts = [f"{n}.{each} {letter * 900}" for each in range(3)]
    claim = Claim(
        summary=letter * 2000, decisions=texts, open_questions=texts, todo=[Todo(text=t) for t in texts * 9]
    )
    paths = [f"{each}/{letter * 900}" for each in range(19)]
    change = Change(files=99, paths=[letter * 40, *paths], flagged=paths)
    checkpoint = Checkpoint(
        base="b" * 40, commit="c" * 40, tree=f"{n:040}", ref="r", mirror="m", change=change
    )
    return turn("stopped", cause="drain", reason=letter * 2000, claim=claim, checkpoint=checkpoint)


@pytest.mark.parametrize("letter", ["w", "漢", "🙂", '"', "\x1b"])
def test_after_fifty_wordy_attempts_the_record_is_small_and_counts_what_it_left_out(letter):
    name, key = "漢" * 80, "漢" * 200
    kernel = Kernel(
        profiles={name: {"harness": "claude"}}, roles={name: {"access": "write"}}, flows={"default": [name]}
    )
    kernel.start(key, script={name: [*(wordy(n, letter) for n in range(50)), HANG]})
    record = kernel.tasks[50].handoff
    assert len(record.model_dump_json(exclude={"objective"}).encode()) < 8000
    memory = record.memory
    assert len(memory.decisions) + memory.omitted.decisions == 150
    assert len(memory.open_questions) + memory.omitted.open_questions == 150
    assert len(memory.progress) + memory.omitted.progress == 50
    assert memory.decisions[-1].text.startswith("49.2") and record.change.flagged[-1].endswith("more")
    assert record.sealed().digest == record.digest != kernel.tasks[49].handoff.digest


def test_the_same_history_gives_the_same_digest():
    assert Kernel(seed=1).run().tasks[-1].handoff.digest == Kernel(seed=2).run().tasks[-1].handoff.digest


def test_the_state_does_not_grow_with_attempts():
    def size(attempts):
        kernel = Kernel(**SOLO).run(execute=[*(wordy(n, "w") for n in range(attempts)), HANG])
        return len(kernel.states["handoff"]["work:default/fix/1"].model_dump_json())

    assert size(60) - size(10) < 100


def test_the_largest_objective_with_all_that_may_be_said_fits_every_event():
    kernel = Kernel(**SOLO, **claude(instructions="i" * 100_000))
    kernel.start(objective="o" * 100_000, script={"execute": [HANG]}).steer("pause")
    while not kernel.of(e.WorkRejected):
        kernel.steer("say", "\x1b" * 5000)
    assert kernel.steer("resume").steer("retry").work.generation == 2
    assert kernel.work.status == "completed" and kernel.tasks[-1].handoff.memory.messages
