"""Real Git repositories for tests, made without the configuration of whoever runs them."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

Files = Mapping[str, str | bytes]


def git(repository: Path, *arguments: str | Path) -> str:
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments],
        env={**environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
        capture_output=True,
    )
    if done.returncode:
        raise RuntimeError(f"git {arguments} failed: {os.fsdecode(done.stderr)}")
    return os.fsdecode(done.stdout).rstrip("\n")


def write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def commit(repository: Path, files: Files, message: str = "Change files") -> str:
    """Write the files, commit everything, and return the commit."""
    write(repository, files)
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(repository, "rev-parse", "HEAD")


def make_repository(
    path: Path, files: Files | None = None, *, branch: str = "main", object_format: str = "sha1"
) -> Path:
    """A checkout with one commit."""
    path.mkdir(parents=True, exist_ok=True)
    git(path, "init", "--quiet", f"--initial-branch={branch}", f"--object-format={object_format}")
    commit(path, files or {"README.md": "A sample.\n"}, "Start")
    return path
