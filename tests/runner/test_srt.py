"""The runner with srt, and with a real harness in it. Only the model is stood in for."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.conftest import TOOLS
from tests.runner.rig import agent, check, saved
from workcore.contracts.config import Profile
from workcore.contracts.events.attempts import Resume
from workcore.testing.agent import script as s
from workcore.testing.model import profiles
from workcore.testing.model import replies as r
from workcore.testing.model.server import ModelServer
from workcore.testing.needs import need


@pytest.fixture
def sandbox():
    need(TOOLS.find("srt"), "srt")
    return "srt"


async def test_a_denied_host_is_named_with_the_line_that_would_allow_it(rig):
    with ModelServer() as server, ModelServer() as listed:
        host, allowed = (f"127.0.0.1:{each.model().port}" for each in (server, listed))
        fetch = f"import urllib.request; urllib.request.urlopen('http://{host}')"
        run = f"unset no_proxy NO_PROXY; {shlex.join([str(Path(sys.executable).resolve()), '-Sc', fetch])}"
        ended = await rig.work().run(
            check(run, sandbox={"network": [allowed], "read": s.readable()}), sandbox="srt"
        )
    assert (ended.outcome, ended.denied_hosts) == ("failed", [host])
    assert f"`sandbox: {{network: [{host}]}}` under `checks.test`" in ended.reason


@pytest.mark.isolated
async def test_a_real_harness_edits_with_the_projects_key_unseen_and_resumes(rig):
    need(TOOLS.find("claude-agent-acp"), "claude-agent-acp")
    key = "dummy-key-of-the-project"
    await rig.host.environments.share("shop", {"ANTHROPIC_API_KEY": key})
    with ModelServer() as server:
        model = server.model(
            r.shell("echo fixed > total.py"), r.verdict("pass", f"I used {key}"), r.verdict("pass")
        )
        entry = profiles.profile("claude", model)
        del entry["env"]["ANTHROPIC_API_KEY"]
        work, task = rig.work(), agent().model_copy(update={"profile": Profile(**entry)})
        first = await work.run(task, sandbox="srt")
        assert (first.outcome, first.claim.summary) == ("passed", "I used ***"), first.reason
        resume = Resume(session=first.session, since=1)
        second = await work.run(task.model_copy(update={"resume": resume}), sandbox="srt")
    assert (second.outcome, second.session.id) == ("passed", first.session.id), second.reason
    assert saved(second, "total.py") == "fixed" and second.checkpoint.change.paths == ["total.py"]
