"""What is wrong with a flow or a call is said at once, with the remedy."""

import subprocess
import sys

import pytest

from workcore.adapters.engines.connecting import connected
from workcore.client import Client, Refused
from workcore.contracts.config import Config, Engine
from workcore.contracts.envelope import decode
from workcore.contracts.events.requests import Steering
from workcore.contracts.events.runs import RunRequested
from workcore.contracts.flows import StepCall
from workcore.providers.engine import EngineRefusal
from workcore.testing.conformance.flow import GATED, eventually, story


@pytest.fixture
def call(play):
    """For a Work whose engine never gets going, so that the test can take the run's place."""
    play.start({"engine": "langgraph", "run": "any", "options": {"database": {"secret": "env:NOT_SET"}}})

    def requests():
        heard = (decode(line).data for line in play.client.history(play.key))
        return [each for each in heard if isinstance(each, RunRequested)]

    eventually(requests)
    yield StepCall(key=play.key, generation=1, run=requests()[0].run, number=1, role="execute")
    play.client.steer(play.key, Steering(action="cancel"))


@pytest.mark.parametrize(
    ("engine", "remedy"),
    [
        ("temporall", 'did you mean "temporal"?'),
        ("langgraph", "`options.database`: Field required"),
        ("prefect", "`options.url`: Field required"),
    ],
)
def test_a_flow_that_can_never_start_fails_the_work(play, engine, remedy):
    play.start({"engine": engine, "run": "any"})
    work = play.end()
    assert work.status == "failed"
    assert remedy in work.reason


async def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "workcore.adapters.engines.temporal", raising=False)
    monkeypatch.setitem(sys.modules, "temporalio.api.enums.v1", None)
    with pytest.raises(EngineRefusal, match=r"pip install 'workcore\[temporal\]'"):
        async with connected(Engine(engine="temporal", run="any"), {}):
            pass


def test_the_service_imports_no_engine_until_a_work_names_one():
    program = "import sys, workcore.adapters.engines.service; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert {"temporalio", "langgraph", "prefect"}.isdisjoint(modules.stdout.split())


def test_asking_again_gives_the_same_result_and_launches_nothing(play, call):
    play.client.step(call, wait=0)
    first = play.client.step(call)
    assert (first.passed, first.changed, first.claim.verdict) == (True, True, "pass")
    assert play.client.step(call) == first
    with pytest.raises(Refused, match="Step 1 is execute already"):
        play.client.step(call.model_copy(update={"role": "review"}))
    assert story(play.client.work(play.key)) == ["execute passed"]


@pytest.mark.parametrize("wrong", [{"run": "another"}, {"generation": 2}])
def test_another_run_takes_no_step(play, call, wrong):
    with pytest.raises(Refused, match="This run is of no Work here"):
        play.client.step(call.model_copy(update=wrong))


def test_a_viewer_takes_no_step(play, call):
    play.client.apply(Config.model_validate({"members": {"vera": {"role": "viewer"}}}))
    token = play.client.create_token("vera").token
    with Client(play.client.url, token) as viewer, pytest.raises(Refused, match="vera may not take steps"):
        viewer.step(call)


def test_a_built_in_flow_takes_its_own_steps(play):
    play.start(GATED)
    with pytest.raises(Refused, match="built-in flow"):
        play.client.step(StepCall(key=play.key, generation=1, run="any", number=2, check="test"))
