"""What a run left in the ledger, in Git, on the runners' disks and in the process table."""

import json
from dataclasses import dataclass

import psycopg

from tests.chaos.workload import Sighting
from workcore.runtime.host import KERNEL
from workcore.testing.repositories import git


@dataclass
class Evidence:
    accepted: list[str]
    seen: list[Sighting]
    decisions: list[dict]
    """Of every slice."""
    history: list[dict]
    """The events that correlation has kept."""
    dead_letters: list[str]
    branches: dict[str, list[tuple[str, set[str]]]]
    """By key: each commit that its branch adds, with that commit's files."""
    kept: dict[str, set[str]]
    """By runner: every file that a ref of its mirrors holds."""
    folders: list[str]
    """Workspaces, homes and worktree entries."""
    processes: list[str]
    surprises: list[str]


def gather(database_url, *, accepted, repositories, homes, **rest):
    with psycopg.connect(database_url) as connection:

        def column(query):
            return [value for (value,) in connection.execute(query)]

        decisions = [each for name in KERNEL for each in column(f"SELECT event FROM {name}.decisions")]
        history = column("SELECT event FROM correlation.history")
        dead_letters = column(
            "SELECT concat_ws(' ', consumer, subject, reason) FROM correlation.dead_letters"
        )
    leftovers = ("workspaces/*", "homes/*", "mirrors/*/mirror.git/worktrees/*")
    return Evidence(
        accepted=list(accepted),
        decisions=[*map(json.loads, decisions)],
        history=[*map(json.loads, history)],
        dead_letters=dead_letters,
        branches={key: commits for each in repositories for key, commits in _branches(each)},
        kept={home.name: _kept(home) for home in homes},
        folders=[str(path) for home in homes for each in leftovers for path in home.glob(f"runner/{each}")],
        **rest,
    )


def _branches(repository):
    for key in git(repository, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/workcore").split():
        commits = git(repository, "rev-list", f"main..workcore/{key}").split()
        yield key, [(each, set(git(repository, "ls-tree", "--name-only", each).split())) for each in commits]


def _kept(home):
    mirrors = home.glob("runner/mirrors/*/mirror.git")
    return {
        name for each in mirrors for name in git(each, "log", "--all", "--format=", "--name-only").split()
    }
