"""Temporary folders outside the data folder, which the next runner removes if this one is killed."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from workcore.adapters.runner.git.disk import erase
from workcore.providers.workspace import WorkspaceError

SHORT = "/tmp"
"""For Unix sockets, whose paths are limited to about 100 bytes. TMPDIR may be longer."""

_PREFIX = "workcore-"
_MARK = ".workcore-scratch"


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    with ExitStack() as held, tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder:
        held.enter_context(_locked(folder, fcntl.LOCK_SH))
        Path(folder, _MARK).touch()
        yield folder


def sweep() -> None:
    """Remove those that are this user's, bear the mark, and are locked by no living process."""
    for parent in {SHORT, tempfile.gettempdir()}:
        for mark in Path(parent).glob(f"{_PREFIX}*/{_MARK}"):
            with suppress(OSError, WorkspaceError), _locked(mark.parent, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if mark.parent.lstat().st_uid == os.getuid():
                    erase(mark.parent)


@contextmanager
def _locked(folder: str | Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
