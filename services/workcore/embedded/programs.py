"""Finds the system's own Postgres and NATS, wherever its package manager has put them."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workcore.providers.tools import Tools

OLDEST_POSTGRES = (15,)
OLDEST_NATS = (2, 9)

# Debian, the PostgreSQL project's RPMs and Homebrew keep these off PATH.
_POSTGRES_PLACES = (
    "usr/lib/postgresql/*/bin/postgres",
    "usr/pgsql-*/bin/postgres",
    "opt/homebrew/opt/postgresql*/bin/postgres",
    "usr/local/opt/postgresql*/bin/postgres",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin/postgres",
)
_NATS_PLACES = ("usr/sbin/nats-server", "opt/homebrew/bin/nats-server", "usr/local/bin/nats-server")


class Program(NamedTuple):
    version: tuple[int, ...]
    path: Path


def identify(path: Path | None, flag: str = "--version") -> Program | None:
    """Ask a program for its version. One that cannot say counts as missing."""
    if path is not None:
        with suppress(OSError, subprocess.SubprocessError):
            said = subprocess.check_output(
                [path, flag], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
            )
            if number := re.search(rb"\d+(\.\d+)+", said):
                return Program(tuple(map(int, number[0].split(b"."))), path)
    return None


def find_postgres(tools: Tools, major: int | None = None) -> Program | None:
    """The newest, or the one of that major version."""
    found = _usable(tools.find("postgres"), _POSTGRES_PLACES, OLDEST_POSTGRES)
    return max((each for each in found if major in (None, each.version[0])), default=None)


def find_nats(tools: Tools) -> Program | None:
    return max(_usable(tools.find("nats-server"), _NATS_PLACES, OLDEST_NATS), default=None)


def _usable(on_path: Path | None, places: Iterable[str], oldest: tuple[int, ...]) -> Iterator[Program]:
    paths = [on_path, *(path for place in places for path in Path("/").glob(place))]
    for path in {path.resolve() for path in paths if path}:
        if (program := identify(path)) and program.version >= oldest:
            yield program
