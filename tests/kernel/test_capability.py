"""Nothing starts unless what it requires was shown."""

import pytest

from tests.kernel.runner import HANG, OF_HARNESS, OF_SANDBOX, Runner, provider, turn
from tests.kernel.world import SOLO, Kernel
from workcore.contracts import events as e
from workcore.contracts.capabilities import Can, Capability, Provider


def with_sandboxes(*sandboxes, **config):
    runner = Runner()
    runner.sandboxes = list(sandboxes)
    return Kernel(runners=[runner], **config)


@pytest.mark.parametrize("support", ["unsupported", "partial"])
def test_a_gap_blocks_before_any_launch_names_its_remedy_and_clears_once_closed(support):
    kernel = with_sandboxes(provider("bubblewrap", OF_SANDBOX, [Can.READ_CONFINED], support)).run()
    assert (*kernel.standing, kernel.launched) == ("blocked", "capability", [])
    assert "mend files.read_confined" in kernel.work.reason
    kernel.runner.sandboxes = [provider("bubblewrap", OF_SANDBOX)]
    kernel.beat()
    assert kernel.work.status == "completed"


def test_without_a_sandbox_nothing_starts():
    assert with_sandboxes().run().standing == ("blocked", "capability")


def test_an_accepted_degradation_is_recorded():
    kernel = with_sandboxes(
        provider("bubblewrap", OF_SANDBOX, [Can.READ_CONFINED]), accept=[Can.READ_CONFINED]
    )
    assert (kernel.run().work.status, kernel.work.degradations) == ("completed", [Can.READ_CONFINED])


def test_a_sandbox_that_holds_is_preferred_to_one_that_is_accepted():
    weak, strong = provider("weak", OF_SANDBOX, [Can.READ_CONFINED]), provider("strong", OF_SANDBOX)
    kernel = with_sandboxes(weak, strong, accept=[Can.READ_CONFINED]).run()
    assert {order.plan.sandbox for order in kernel.of(e.AttemptPlanned)} == {"strong"}


def test_a_name_that_nobody_reports_blocks_when_required_and_is_only_noted_when_preferred():
    work = Kernel(requires=["session.resum"]).run().work
    assert work.status == "blocked" and "did you mean session.resume?" in work.reason
    work = Kernel(prefers=["gpu"]).run().work
    assert work.status == "completed" and work.verdicts[0].missed[0].name == "gpu"


@pytest.mark.parametrize(
    ("config", "gap"),
    [
        ({"roles": {"execute": {"permissions": {"fetch": "ask"}}}}, "permission.fetch"),
        ({"sandbox": {"memory_mb": 100}}, "limit.memory"),
        ({"checks": {"test": {"run": "make", "sandbox": {"cpus": 1}}}}, "limit.cpu"),
    ],
)
def test_what_a_config_asks_for_is_required(config, gap):
    work = Kernel(**config).run().work
    assert work.status == "blocked" and gap in work.reason


@pytest.mark.parametrize(
    ("config", "status"),
    [
        ({"accept": ["sandbox.external"]}, "blocked"),
        ({"sandbox": "external"}, "blocked"),
        ({"sandbox": "external", "accept": ["sandbox.external"]}, "completed"),
    ],
)
def test_an_external_sandbox_must_be_both_chosen_and_accepted(config, status):
    assert with_sandboxes(provider("external", OF_SANDBOX), **config).run().work.status == status


def test_an_unusable_profile_is_passed_over():
    kernel = Kernel(**SOLO)
    kernel.runner.harnesses["claude"] = provider("claude", OF_HARNESS, [Can.CREDENTIAL])
    assert kernel.run().played == ["codex passed"]


def test_a_second_work_is_cleared_on_what_is_known_but_not_after_a_restart():
    kernel = Kernel().run().start("second")
    assert len(kernel.of(e.SurveyRequested)) == 1
    kernel.runner.boot = "second"
    kernel.beat()
    assert len(kernel.start("third").of(e.SurveyRequested)) == 2


def test_an_outdated_plan_is_made_again():
    kernel = Kernel(**SOLO).run(execute=[HANG])
    kernel.runner.harnesses["claude"] = provider("claude", OF_HARNESS, version="2")
    kernel.end("refused", cause="outdated")
    first, second = kernel.of(e.AttemptPlanned)
    assert first.plan.basis != second.plan.basis and kernel.work.status == "completed"


def test_a_plan_that_is_always_outdated_blocks():
    kernel = Kernel(**SOLO).run(execute=[turn("refused", cause="outdated")] * 99)
    assert kernel.standing == ("blocked", "fix") and len(kernel.tasks) < 10


def test_a_late_answer_to_an_earlier_survey_blocks_nothing():
    kernel = Kernel(**SOLO)
    with kernel.holding(e.RunnerSurveyed):
        kernel.run(execute=[HANG]).steer("handoff", profile="gemini")
    assert not kernel.of(e.WorkBlocked) and kernel.tasks[-1].profile_name == "gemini"


def test_a_work_waits_for_a_runner_with_its_labels():
    kernel = Kernel(runs_on=["gpu"]).run()
    assert kernel.standing == ("waiting", "runner") and "gpu" in kernel.work.reason
    kernel.runner.labels = ["gpu"]
    kernel.beat()
    assert kernel.work.status == "completed"


def test_a_runner_that_never_answers_a_survey_parks_the_work():
    kernel = Kernel()
    kernel.runner.up = False
    kernel.run().wait(minutes=2)
    assert kernel.standing == ("waiting", "runner")


def test_a_rehearsal_asks_no_agent_and_delivers_nothing():
    kernel = Kernel().start("a", rehearsal="verdict").start("b", rehearsal="checks")
    assert kernel.launched == ["test"] and not kernel.of(e.DeliveryRequested)
    assert kernel.state("a").status == kernel.state("b").status == "completed"
    assert all(each.evidence for each in kernel.state("a").verdicts)


def test_a_rehearsal_fails_where_a_work_would_wait():
    assert with_sandboxes().start(rehearsal="verdict").work.status == "failed"
    script = {"test": [turn("refused", cause="setup", reason="`setup` failed.")]}
    work = Kernel().start(rehearsal="checks", script=script).work
    assert (work.status, work.reason, work.closed) == ("failed", "`setup` failed.", True)


@pytest.mark.parametrize("support", ["exact", "unsupported"])
def test_the_verdicts_of_the_largest_config_fit_in_an_event(support):
    profiles = {f"profile-{n}": {"harness": "claude"} for n in range(32)}
    kernel = Kernel(profiles=profiles, roles={f"role-{n}": {} for n in range(16)})
    for name in profiles:
        found = [Capability(name=each, support=support, evidence=name * 30) for each in OF_HARNESS]
        kernel.runner.harnesses[name] = Provider(name="claude", capabilities=found)
    work = kernel.start(rehearsal="verdict").work
    assert len(work.verdicts) == 19 * 32 + 1
    assert work.status == ("completed" if support == "exact" else "failed")


def test_a_role_that_could_only_be_played_by_the_harness_it_must_differ_from_blocks_before_any_launch():
    profiles = {"writer": {"harness": "claude"}, "judge": {"harness": "claude", "model": "opus"}}
    review = {"profiles": ["judge"], "differs_from": "execute"}
    kernel = Kernel(profiles=profiles, roles={"review": review}).run()
    assert (*kernel.standing, kernel.launched) == ("blocked", "capability", [])
    assert "accept: [role.same_harness]" in kernel.work.reason
    kernel = Kernel(profiles=profiles, roles={"review": review | {"accept": ["role.same_harness"]}}).run()
    assert kernel.work.status == "completed"
