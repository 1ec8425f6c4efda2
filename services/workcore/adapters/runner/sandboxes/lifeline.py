"""Tying a sandbox to its runner from the first instant.

The kernel's signal for a parent's death misses one that comes before the child has asked for it, and
bubblewrap asks only once it has set up.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from workcore.adapters.runner.sandboxes.processes import launch

# A shell stays beside the program, in their new process group, until a pipe closes that only we hold open.
_WATCHED = '{ read -r _ <"/dev/fd/$0"; kill -KILL 0; } >/dev/null 2>&1 & exec "$@"'


@asynccontextmanager
async def tethered(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    cwd: Path = Path("/"),
    terminal: int | None = None,
    pass_fds: Sequence[int] = (),
) -> AsyncIterator[asyncio.subprocess.Process]:
    """As `launch`, for a program whose process namespace has its first process in the program's group."""
    theirs, ours = os.pipe()
    command = ["/bin/sh", "-c", _WATCHED, str(theirs), *argv]
    with os.fdopen(theirs, "rb"), os.fdopen(ours, "wb") as line:
        async with launch(
            command, env=env, cwd=cwd, terminal=terminal, pass_fds=[*pass_fds, theirs]
        ) as process:
            # The shell may hold copies of the program's streams, whose readers wait for their end.
            ended = asyncio.create_task(process.wait())
            ended.add_done_callback(lambda _: line.close())
            try:
                yield process
            finally:
                ended.cancel()
