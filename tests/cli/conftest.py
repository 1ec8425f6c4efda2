import os
import pty
import re
import select
import time
from contextlib import contextmanager

import pytest

from tests.users import PATIENCE, workcore  # noqa: F401


class Terminal:
    """A command on a pseudo-terminal, as the person in front of it sees it."""

    def __init__(self, process, screen):
        self.process, self._screen = process, screen
        self.raw = b""

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw.decode(errors="replace"))

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def expect(self, words):
        deadline = time.monotonic() + PATIENCE
        while words not in self.text:
            assert self._read(deadline), f"{words!r} never came:\n{self.text}"

    def wait(self):
        deadline = time.monotonic() + PATIENCE
        while self._read(deadline):
            pass
        return self.process.wait(5)

    def _read(self, deadline):
        if not select.select([self._screen], [], [], max(deadline - time.monotonic(), 0))[0]:
            return False
        try:
            more = os.read(self._screen, 65536)
        except OSError:  # How Linux says that the other end has closed.
            return False
        self.raw += more
        return bool(more)


@pytest.fixture
def terminal(workcore):  # noqa: F811
    @contextmanager
    def start(*arguments, cwd=None):
        screen, side = pty.openpty()
        ends = {"stdin": side, "stdout": side, "stderr": side}
        try:
            with workcore.started(
                *arguments, cwd=cwd, env={"TERM": "xterm", "COLUMNS": "80"}, **ends
            ) as process:
                os.close(side)
                yield Terminal(process, screen)
        finally:
            os.close(screen)

    return start
