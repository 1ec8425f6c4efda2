"""Starts a server again as soon as it ends."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from workcore.embedded import files
from workcore.embedded.errors import StackError
from workcore.embedded.server import Server

MAX_PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def supervising(
    servers: Sequence[Server],
    at_home: Callable[[], bool],
    restarted: Callable[[], None],
    displaced: Callable[[], None],
) -> Iterator[None]:
    """The callbacks come from other threads. `displaced` means that a server has lost its folder or port."""
    ended = threading.Event()
    locks = [threading.Lock() for _ in servers]

    def keep_up(server: Server, restarting: threading.Lock) -> None:
        pause = 0.0
        while True:
            server.wait()
            with restarting:
                if ended.wait(pause):
                    return
                if not at_home():
                    displaced()
                    return
                log.warning("%s has ended; starting it again", server.program)
                try:
                    server.start()
                except (StackError, OSError) as error:
                    # A full disk passes, and agents can work on meanwhile.
                    log.error("%s", error)
                    pause = min(pause * 2 + 0.1, MAX_PAUSE_SECONDS)
                    if not files.is_free(server.port):
                        displaced()
                        return
                else:
                    pause = 0
                    restarted()

    for server, lock in zip(servers, locks, strict=True):
        threading.Thread(target=keep_up, args=(server, lock), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        for lock in locks:
            with lock:
                """A restart that is under way ends first, so that whoever stops the server finds it."""
