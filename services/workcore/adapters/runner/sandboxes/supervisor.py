"""Ending a program's descendants where no process namespace does it.

The supervisor is a process of its own, tied to its caller by a socket. The kernel closes that socket
however the caller goes.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import TypedDict

import psutil

_PR_SET_CHILD_SUBREAPER = 36


class Order(TypedDict):
    argv: list[str]
    env: dict[str, str]
    terminal: bool
    """Whether to make standard input the program's controlling terminal."""
    finally_run: list[str]


def supervise(lifeline: socket.socket) -> int:
    with lifeline.makefile("rb") as lines:
        order: Order = json.loads(lines.readline())
    if sys.platform == "linux":
        # Orphans become our children, so a daemon cannot slip away.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        take_terminal = partial(os.login_tty, 0) if order["terminal"] else None
        program = subprocess.Popen(order["argv"], env=order["env"], preexec_fn=take_terminal)
    except OSError as error:
        print(f"Cannot start {order['argv'][0]}: {error.strerror}", file=sys.stderr)
        return 127

    def watch() -> None:
        lifeline.recv(1)
        _kill_descendants()

    signal.signal(signal.SIGTERM, lambda *_: _kill_descendants())
    threading.Thread(target=watch, daemon=True).start()
    while (ended := os.wait())[0] != program.pid:
        pass
    with suppress(ChildProcessError):
        while True:
            _kill_descendants()
            os.wait()
    if order["finally_run"]:
        subprocess.run(order["finally_run"], env=order["env"], capture_output=True, check=False)
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _kill_descendants() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    sys.exit(supervise(socket.socket(fileno=int(sys.argv[1]))))
