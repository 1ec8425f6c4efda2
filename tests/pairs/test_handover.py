"""Every real harness takes over from every other in mid-turn, with no edit lost."""

from itertools import permutations

import pytest

from tests.journeys.real import real_user, story
from workcore.contracts.config import PRESETS
from workcore.testing.model import replies as r
from workcore.testing.model.profiles import profile
from workcore.testing.repositories import git

pytestmark = pytest.mark.isolated

IN_CI = {("claude", "codex")}
PAIRS = [
    pytest.param(*pair, marks=() if pair in IN_CI else pytest.mark.long) for pair in permutations(PRESETS, 2)
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_handover_in_mid_turn_loses_no_edit(tmp_path, first, second):
    with real_user(tmp_path, first, second) as (workcore, server):
        thinking = r.hang()
        leaves = server.model(r.write("first.txt", "one\n"), r.shell("echo two > shell.txt"), thinking)
        takes_over = server.model(r.shell("cat first.txt shell.txt > second.txt"), r.verdict("pass"))
        config = {
            "profiles": {first: profile(first, leaves), second: profile(second, takes_over)},
            "roles": {"execute": {"profiles": [first]}},
            "flows": {"default": ["execute"]},
        }
        repository = workcore.repository(config)
        workcore("run", "Write the files", "--key", "pair", "--detach", cwd=repository)
        assert thinking.reached.wait(90), workcore("show", "pair").stdout
        work = workcore.json("handoff", "pair", "--to", second, "--follow")

    assert story(work) == [("execute", first, "fresh", "stopped"), ("execute", second, "fresh", "passed")]
    changed = git(repository, "diff", "--name-only", work["base"], work["branch"])
    assert changed.split() == ["first.txt", "second.txt", "shell.txt"]
    assert git(repository, "show", f"{work['branch']}:second.txt").split() == ["one", "two"]
