"""One Work on a large repository: the workspace provider beside the bare Git commands for the same job."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from workcore.adapters.runner.git.provider import GitWorkspaces
from workcore.contracts.events.attempts import Site
from workcore.contracts.identity import WorkId
from workcore.contracts.resolution import Repository
from workcore.providers.tools import Tools
from workcore.providers.workspace import Place
from workcore.testing.repositories import git, write

CHECKPOINTS = 3


def build_repository(path: Path, files: int = 50_000) -> Path:
    """A packed repository with one commit: distinct files of about 1 KB, fifty to a folder."""
    git(path.parent, "init", "--bare", "--initial-branch=main", path)
    stream = ["commit refs/heads/main\ncommitter Bench <bench@example.com> 0 +0000\ndata 5\nStart\n"]
    for n in range(files):
        text = "".join(f"value_{line} = {n * line}\n" for line in range(1, 60))
        stream.append(f"M 644 inline p{n // 2500}/m{n // 50}/f{n}.py\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input="".join(stream).encode(), check=True)
    return path


def _edit(workspace: Path, attempt: int) -> None:
    write(workspace, {"p0/m0/f0.py": f"{workspace} {attempt}\n", f"new/{attempt}.py": "pass\n"})


def time_bare_git(repository: Path, folder: Path) -> float:
    """Seconds for mirror fetch, worktree, checkpoints, push and removal."""
    mirror, workspace = folder / "mirror", folder / "workspace"
    started = time.perf_counter()
    git(folder, "init", "--bare", "--template=", mirror)
    git(mirror, "fetch", "--no-tags", repository, "main:main")
    git(mirror, "worktree", "add", "--detach", workspace, "main")
    for attempt in range(CHECKPOINTS):
        _edit(workspace, attempt)
        git(workspace, "add", "--all")
        git(workspace, "commit", "--quiet", "--message", "Checkpoint")
    git(workspace, "push", repository, f"HEAD:refs/heads/{folder.name}")
    git(mirror, "worktree", "remove", "--force", workspace)
    return time.perf_counter() - started


def time_provider(repository: Path, folder: Path) -> float:
    """Seconds for every call that a runner makes for a Work of three attempts."""
    provider = GitWorkspaces(folder / "projects", Tools(folder / "tools"))
    place = Place("bench", WorkId("default", folder.name, 1), folder / "workspace")
    site = Site(project="bench", repository=Repository(url=str(repository)), branch=folder.name)
    started = time.perf_counter()
    for attempt in range(CHECKPOINTS):
        provider.prepare(place, site)
        provider.settle(place)
        provider.rewind_instructions(place)
        _edit(place.path, attempt)
        site = site.model_copy(update={"checkpoint": provider.checkpoint(place, str(attempt))})
    provider.deliver(place, site, "Change", ["a secret to look for"])
    provider.remove(place)
    return time.perf_counter() - started


def compare(files: int = 50_000, rounds: int = 3) -> tuple[float, float]:
    """The median seconds of bare Git and of the provider, taking turns, each from an empty mirror."""
    seconds: tuple[list[float], list[float]] = ([], [])
    with tempfile.TemporaryDirectory() as scratch:
        repository = build_repository(Path(scratch, "repository"), files)
        for n in range(rounds):
            for measure, results in zip((time_bare_git, time_provider), seconds, strict=True):
                folder = Path(scratch, f"{measure.__name__}-{n}")
                folder.mkdir()
                os.sync()
                results.append(measure(repository, folder))
                shutil.rmtree(folder)
    return statistics.median(seconds[0]), statistics.median(seconds[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    bare, ours = compare(options.files, options.rounds)
    print(f"{options.files:,} files: bare Git {bare:.2f} s, Workcore {ours:.2f} s, {ours / bare:.2f}x")


if __name__ == "__main__":
    main()
