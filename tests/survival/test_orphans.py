"""A sandbox ends with its runner, however early that is killed."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.runtime.rig import until

START_AND_DIE = """
import asyncio, os, pathlib, signal, sys
from workcore.adapters.runner.sandboxes.bubblewrap import Bubblewrap
from workcore.providers.sandbox import Confinement
from workcore.providers.tools import Tools

async def main(folder):
    confinement = Confinement(cwd=folder, env={"PATH": os.defpath}, write=[folder], network="none")
    async with Bubblewrap(Tools(folder)).start(["sleep", "100"], confinement) as running:
        print(running.process.pid, flush=True)
        await asyncio.sleep(float(sys.argv[2]))
        os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


def living_in(session):
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@pytest.mark.parametrize("delay", ["0", "0.002", "0.005", "0.01"])
async def test_a_runner_that_is_killed_while_a_sandbox_is_set_up_leaves_none_of_it(tmp_path, delay):
    session = int(
        subprocess.run([sys.executable, "-c", START_AND_DIE, tmp_path, delay], stdout=subprocess.PIPE).stdout
    )
    await until(lambda: not living_in(session))
