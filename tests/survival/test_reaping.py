"""What the reaper keeps and removes, through the embedded stack."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.users import solo
from workcore.adapters.runner.folders import Folders
from workcore.contracts.identity import WorkId
from workcore.testing.agent import script as s
from workcore.testing.repositories import git, write

SECOND = 1 / 86400


def places(workcore, key):
    folders, work = Folders(workcore.home), WorkId("default", key, 1)
    return {"workspace": folders.workspace(work), "homes": folders.homes(work), "logs": folders.logs(work)}


def held(workcore, work):
    refs = git(Path(work.checkpoint.mirror), "for-each-ref", work.checkpoint.ref)
    return {name for name, path in places(workcore, work.key).items() if path.exists()} | (
        {"checkpoints"} if refs else set()
    )


def start(workcore, key, ending, **retention):
    config = solo(s.turn(s.write("a.txt", "a"), s.say("written\n"), ending), retention=retention)
    workcore("run", "Write a", "--key", key, "--detach", cwd=workcore.repository(config))


def paused(workcore, key):
    start(workcore, key, s.verdict("needs_input"))
    return workcore.until(key, lambda work: work.awaits == "answer")


def test_each_outcome_has_its_own_disposition_and_a_dry_run_says_when(workcore):
    retention = {"completed": 0, "failed": 3, "cancelled": "keep"}
    for key, verdict in {"done": "pass", "broken": "fail", "dropped": "needs_input"}.items():
        start(workcore, key, s.verdict(verdict), **retention)
    workcore.until("dropped", lambda work: work.awaits == "answer")
    workcore("cancel", "dropped")
    done = workcore.until("done", lambda work: work.closed)
    broken, dropped = (workcore.until(key, lambda work: work.finished) for key in ("broken", "dropped"))

    assert workcore.json("gc")["removed"] == []
    assert held(workcore, done) == {"logs", "checkpoints"}
    assert held(workcore, broken) == held(workcore, dropped) == {"workspace", "homes", "logs", "checkpoints"}
    days = {
        (each["key"], each["what"]): round(
            (datetime.fromisoformat(each["due"]) - datetime.now(UTC)) / timedelta(1)
        )
        for each in workcore.json("gc", "--dry-run")["pending"]
        if each["key"] in ("done", "broken", "dropped")
    }
    assert days == {
        ("done", "logs"): 14,
        ("done", "checkpoints"): 90,
        ("done", "history"): 365,
        ("broken", "workspace"): 3,
        ("broken", "logs"): 14,
        ("broken", "checkpoints"): 90,
        ("dropped", "logs"): 14,
    }
    assert "workspace on local" in workcore("gc", "--dry-run").stdout


def test_when_retention_is_over_nothing_is_left_but_the_branch(workcore):
    start(workcore, "brief", s.verdict("pass"), completed=SECOND, logs=SECOND, checkpoints=SECOND)
    work = workcore.until("brief", lambda work: work.closed)
    assert held(workcore, work) == set()
    assert workcore.json("show", "brief")["conflicts"] == []


def test_folders_that_workcore_did_not_make_survive(workcore):
    paused(workcore, "swapped")
    workspace = places(workcore, "swapped")["workspace"]
    workspace.rename(workcore.folder / "moved-away")
    lookalike = places(workcore, "never-run")["workspace"]
    for folder in (workspace, lookalike):
        write(folder, {"thesis.txt": "mine"})
    workcore("down")

    workcore("cancel", "swapped")
    workcore.until("swapped", lambda work: work.closed)
    assert all(each["key"] != "never-run" for each in workcore.json("gc")["pending"])
    assert [(folder / "thesis.txt").read_text() for folder in (workspace, lookalike)] == ["mine", "mine"]


def test_a_dirty_workspace_is_saved_and_removed_and_shows_while_that_is_stuck(workcore):
    work = paused(workcore, "dirty")
    workspace, mirror = places(workcore, "dirty")["workspace"], Path(work.checkpoint.mirror)
    write(workspace, {"by-hand.txt": "precious"})
    away = mirror.rename(mirror.with_name("away"))
    workcore("cancel", "dirty")

    assert "cannot be saved" in workcore("gc", code=3).stdout
    [stuck] = workcore.json("status")["stuck"]
    assert (stuck["key"], (workspace / "by-hand.txt").exists()) == ("dirty", True)

    away.rename(mirror)
    assert [(each["key"], each["what"]) for each in workcore.json("gc")["removed"]] == [
        ("dirty", "workspace")
    ]
    [saved] = workcore.until("dirty", lambda work: work.closed).saved
    assert (git(mirror, "show", f"{saved}:by-hand.txt"), workspace.exists()) == ("precious", False)
    assert saved in workcore("show", "dirty").stdout
    assert workcore.json("status")["stuck"] == []
