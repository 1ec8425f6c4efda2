import json
from collections import Counter

from tests.teams.rig import config, until
from workcore.capability.clearance import Candidate, _preference
from workcore.capability.fleet import Runner
from workcore.contracts.envelope import Address
from workcore.contracts.events.requests import Request


def cleared_on(team, key):
    events = map(json.loads, team.owner.history(key))
    return {each["data"]["runner"] for each in events if each["type"] == "workcore.work.cleared.v1"}


def test_works_run_only_on_a_runner_with_their_labels(team):
    team.owner.apply(config(repository=str(team.repository), runs_on=["gpu"]), "training")
    keys = [f"train-{number}" for number in range(8)]
    for key in keys:
        team.owner.start(Request(key=key, objective="Train", project="training", flow="gated"))
    for key in keys:
        until(team.owner, key, lambda work: work.awaits == "approval")
        assert cleared_on(team, key) == {"gpu"}


def test_a_work_waits_for_a_label_that_no_runner_has_and_names_it(team):
    team.owner.apply(config(repository=str(team.repository), runs_on=["gpu", "arm"]), "arm")
    team.owner.start(Request(key="on-arm", objective="Build", project="arm"))
    work = until(team.owner, "on-arm", lambda work: work.awaits)
    assert (work.awaits, "gpu, arm" in work.reason) == ("runner", True)


def test_a_burst_spreads_over_idle_runners(team):
    keys = [f"burst-{number}" for number in range(12)]
    for key in keys:
        team.gated(key)
    assert set.union(*(cleared_on(team, key) for key in keys)) == {"one", "gpu"}


def test_a_busy_runner_draws_far_fewer_works_and_a_larger_one_more():
    def shares(*runners):
        works = (Candidate(about=Address(space="s", workid=f"s/{n}/1")) for n in range(1000))
        return Counter(max(runners, key=lambda each: _preference(work, each)).name for work in works)

    assert shares(Runner(name="idle", slots=4), Runner(name="full", slots=4, busy=4))["idle"] > 850
    assert 700 < shares(Runner(name="large", slots=12), Runner(name="small", slots=4))["large"] < 800
