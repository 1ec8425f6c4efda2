"""The main job on the real Claude and Codex programs, sandboxed, from the command to the branch."""

import pytest

from tests.journeys.real import real_user, story
from workcore.testing.model import replies as r
from workcore.testing.model.profiles import profile
from workcore.testing.repositories import git

OBJECTIVE = "Add greetings in two languages"
PLAN = "PLAN: write english.txt, then french.txt."
PRIVATE = "a thought that stays in the first conversation"


def behind_srt(preset, model):
    """As by default, the sandbox lets through a list of hosts: here only the scripted model's."""
    return profile(preset, model) | {"sandbox": {"network": [f"127.0.0.1:{model.port}"]}}


@pytest.mark.isolated
@pytest.mark.parametrize(
    ("first", "second", "limit"),
    [("claude", "codex", r.usage_limit), ("codex", "claude", r.rate_limit)],
    ids=["claude-hits-its-usage-limit", "codex-reports-a-429-as-the-end-of-its-turn"],
)
def test_the_next_harness_finishes_from_the_checkpoint_and_the_handoff(tmp_path, first, second, limit):
    with real_user(tmp_path, first, second) as (workcore, server):
        leaves, takes_over = server.model(), server.model()
        leaves.when("Role: plan", r.say(PLAN + "\n" + r.verdict("pass", "Two files.").text))
        leaves.when("Role: execute", r.write("english.txt", "hello\n"), r.shell(f"echo '{PRIVATE}'"), limit())
        takes_over.when(
            "Role: execute", r.write("french.txt", "bonjour\n"), r.verdict("pass", "Both are there.")
        )
        takes_over.when(
            "Role: review", r.shell("touch tampered.txt; cat french.txt"), r.verdict("pass", "Good.")
        )
        config = {
            "profiles": {first: behind_srt(first, leaves), second: behind_srt(second, takes_over)},
            "checks": {"test": "grep -q hello english.txt && grep -q bonjour french.txt"},
        }
        repository = workcore.repository(config)
        work = workcore.json("run", OBJECTIVE, "--key", "greet", cwd=repository)

    assert story(work) == [
        ("plan", first, "fresh", "passed"),
        ("execute", first, "fresh", "rate_limited"),
        ("execute", second, "fresh", "passed"),
        ("review", second, "fresh", "passed"),
    ]
    assert [(check["name"], check["outcome"]) for check in work["checks"]] == [("test", "passed")]
    assert {verdict["sandbox"].split()[0] for verdict in work["verdicts"] if verdict["profile"]} == {"srt"}
    changed = git(repository, "diff", "--name-only", work["base"], "workcore/greet")
    assert changed.split() == ["english.txt", "french.txt"]

    assert PRIVATE in leaves.requests[-1].text
    handed_over = takes_over.requests[0].text
    for fact in (OBJECTIVE, PLAN, "english.txt", "rate_limited"):
        assert fact in handed_over
    assert all(PRIVATE not in request.text for request in takes_over.requests)
