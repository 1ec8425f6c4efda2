"""Workcore's own copies of programs. Each is built aside and linked into `<name>/bin` once it is whole."""

import shutil
import sys
import uuid
from collections.abc import Callable, Iterable
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock

from workcore.embedded.errors import InstallFailed
from workcore.embedded.install.catalog import Requirement
from workcore.embedded.install.commands import run
from workcore.providers.harness import Package
from workcore.providers.tools import Tools

Build = Callable[[Path], Iterable[Path]]
"""Installs into a new folder, and gives the programs to link."""


def install(wanted: Requirement, build: Build, tools: Tools) -> None:
    """A copy that is already there stays in use unless this succeeds."""
    folder = tools.folder.resolve() / wanted.name
    links = folder / "bin"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "install.lock"):
        # Built where it will stay: virtual environments and conda's cannot be moved.
        copy = folder / f"copy-{uuid.uuid4().hex[:8]}"
        try:
            programs = {each.name: each.resolve() for each in build(copy) if each.exists()}
            if wanted.program not in programs:
                raise InstallFailed(f"The package of {wanted.name} holds no program `{wanted.program}`.")
        except BaseException:
            shutil.rmtree(copy, ignore_errors=True)
            raise
        links.mkdir(exist_ok=True)
        # The program that is looked for comes last, so that finding it means all are there.
        for name in sorted(programs, key=lambda name: name == wanted.program):
            link = folder / f"link-{copy.name}"
            link.symlink_to(programs[name])
            link.replace(links / name)
        for older in set(folder.glob("copy-*")) - {copy}:
            shutil.rmtree(older, ignore_errors=True)


def with_npm(package: Package, tools: Tools, prefix: Path) -> Iterable[Path]:
    quiet = ["--no-audit", "--no-fund", "--no-update-notifier"]
    run(
        ["npm", "install", "--global", "--prefix", prefix, *quiet, f"{package.name}@{package.version}"], tools
    )
    return prefix.glob("bin/*")


def with_pip(package: Package, tools: Tools, prefix: Path) -> Iterable[Path]:
    run([sys.executable, "-m", "venv", prefix], tools)
    run([prefix / "bin/python", "-m", "pip", "install", "-q", f"{package.name}=={package.version}"], tools)
    # Only its own: its Python and its dependencies' programs would hide the user's on PATH.
    sites = [str(site) for site in prefix.glob("lib/python*/site-packages")]
    own = distributions(name=package.name.partition("[")[0], path=sites)
    scripts = [point for each in own for point in each.entry_points.select(group="console_scripts")]
    return [prefix / "bin" / script.name for script in scripts]


def with_conda(conda: Path, wanted: Requirement, tools: Tools, prefix: Path) -> Iterable[Path]:
    channel = ["--override-channels", "--channel", "conda-forge"]
    run([conda, "create", "--yes", "--quiet", "--prefix", prefix, *channel, wanted.packages["conda"]], tools)
    return _programs(wanted, prefix)


def with_brew(brew: Path, wanted: Requirement, tools: Tools, _: Path) -> Iterable[Path]:
    """For a versioned formula, which Homebrew keeps off PATH."""
    run([brew, "install", wanted.packages["brew"]], tools)
    return _programs(wanted, brew.parent.parent / "opt" / wanted.packages["brew"])


def _programs(wanted: Requirement, prefix: Path) -> list[Path]:
    return [prefix / "bin" / name for name in (wanted.program, *wanted.companions)]
