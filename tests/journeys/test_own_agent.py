"""A hand-written agent, which knows nothing of Workcore but the verdict."""

import re
from pathlib import Path

import pytest

from workcore.testing.repositories import git

AGENT = Path(__file__).resolve().with_name("own_agent.py")


def config(*manners, execute="allow"):
    """No `sandbox.read`: the file that a command names is readable."""
    profiles = {f"own-{each}": {"command": ["python3", str(AGENT), each]} for each in manners}
    role = {"permissions": {"execute": execute}, "accept": ["permission.execute"]}
    return {"profiles": profiles, "roles": {"execute": role}, "flows": {"default": ["execute"]}}


def test_its_limits_are_understood_and_hold_for_the_next_work_in_the_readers_time(workcore):
    repository = workcore.repository(config("429", "limit", "works"))
    first = workcore.json("run", "Make it", cwd=repository)
    assert [each["outcome"] for each in first["attempts"]] == ["rate_limited", "rate_limited", "passed"]
    second = workcore.json("run", "Make it again", cwd=repository)
    assert [each["profile"] for each in second["attempts"]] == ["own-works"]

    told = [workcore("why", first["key"], env={"TZ": zone}).stdout for zone in ("UTC0", "NPT-5:45")]
    assert len({re.search(r"no Work uses it until ([^.]+)", each)[1] for each in told}) == 2


def test_what_it_asks_is_put_to_a_person_or_denied(workcore):
    asking = workcore.repository(config("works", execute="ask"))
    work = workcore.json("run", "Make it", cwd=asking, code=3)
    workcore("approve", work["approvals"][0]["id"], "--follow")
    assert git(asking, "show", f"workcore/{work['key']}:made.txt").strip() == "made"

    denied = workcore.json("run", "Make it", cwd=workcore.repository(config("works", execute="deny")))
    assert (denied["approvals"], denied["branch"]) == ([], None)


@pytest.mark.parametrize(
    ("manner", "intent", "why"), [("floods", "ask", "at once"), ("nags", "deny", "denials")]
)
def test_it_cannot_ask_without_end(workcore, manner, intent, why):
    repository = workcore.repository(config(manner, execute=intent))
    workcore("run", "Make it", "--key", manner, "--detach", cwd=repository)
    work = workcore.until(manner, lambda work: work.finished)
    assert work.status == "failed"
    assert why in work.reason
