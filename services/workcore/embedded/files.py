"""The private files of the embedded stack: credentials, remembered ports and logs."""

import os
import random
import secrets
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"
PORTS = range(20000, 32768)
"""Below those that the system hands to outgoing connections, so a restarted server finds its own free."""
MAX_LOG_BYTES = 4 * 2**20


def write_private(path: Path, text: str) -> None:
    """Readable by the owner alone, and whole or absent after a crash."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def credential(path: Path) -> str:
    """Generated at first use, and the same ever after."""
    if not path.exists():
        write_private(path, secrets.token_hex(24))
    return path.read_text().strip()


def lasting_port(path: Path) -> int:
    """The loopback port that `path` remembers if it is free; otherwise another, which it then remembers."""
    with suppress(FileNotFoundError, ValueError):
        if is_free(port := int(path.read_text())):
            return port
    port = next(filter(is_free, random.SystemRandom().sample(PORTS, 200)))
    write_private(path, str(port))
    return port


def is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False


def trim_log(path: Path) -> None:
    """Move the end of a full log aside. It is emptied in place, because its writer keeps it open."""
    with suppress(OSError), path.open("r+b") as log:
        if log.seek(0, os.SEEK_END) > MAX_LOG_BYTES:
            log.seek(-MAX_LOG_BYTES, os.SEEK_END)
            end = log.read(MAX_LOG_BYTES)
            log.truncate(0)
            path.with_suffix(".old.log").write_bytes(end)


def last_words(path: Path, since: int) -> str:
    """The last lines that were written to a log after it had `since` bytes."""
    return "\n".join(path.read_bytes()[since:].decode(errors="replace").splitlines()[-6:])
