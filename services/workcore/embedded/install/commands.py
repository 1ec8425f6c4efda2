"""Runs an installer in plain sight."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from workcore.embedded.errors import InstallFailed
from workcore.providers.tools import Tools

_STANDARD_ERROR = 2


def run(argv: Sequence[str | Path], tools: Tools, *, check: bool = True) -> None:
    """Its output goes to standard error, which leaves standard output to `--json`."""
    words = [os.fspath(each) for each in argv]
    sys.stderr.flush()
    try:
        done = subprocess.run(
            words, env={**tools.environ, "PATH": tools.path}, stdin=subprocess.DEVNULL, stdout=_STANDARD_ERROR
        )
    except OSError as error:
        raise InstallFailed(f"Could not run {words[0]}: {error.strerror}.") from error
    if check and done.returncode:
        raise InstallFailed(
            f"`{shlex.join(words)}` ended with {done.returncode}. Mend what it says above, then try again."
        )
