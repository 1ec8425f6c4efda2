"""A large repository, and the bare Git commands that one Work on it needs."""

import subprocess
import time
from pathlib import Path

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
