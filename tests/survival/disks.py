"""An embedded stack whose Postgres, NATS and runner each have a small disk of their own."""

import errno
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.users import PROGRAM
from workcore.adapters.runner.folders import Folders
from workcore.embedded.state import StackFolder

# The mounts last for as long as a process of the namespace does, and nothing outside it sees them.
MOUNT_AND_START = """
program=$1; shift
for folder; do mkdir -p "$folder" && mount -t tmpfs -o size=160m,mode=700 tmpfs "$folder" || exit; done
"$program" up >&2 && echo up && cat
"""


class Disk:
    def __init__(self, path):
        self.path = path
        """As it is reached from outside the namespace."""

    @contextmanager
    def full(self):
        filler = self.path / "filler"
        try:
            with filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
        try:
            yield
        finally:
            filler.unlink()


@contextmanager
def on_small_disks(user):
    stack = StackFolder(user.home).path
    folders = {"postgres": stack / "postgres", "nats": stack / "nats", "runner": Folders(user.home).root}
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT_AND_START, "sh", PROGRAM]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [*command, *folders.values()], env=user.environ, cwd=user.folder, **pipes
    ) as holder:
        assert holder.stdout.readline() == b"up\n"
        yield {name: Disk(Path(f"/proc/{holder.pid}/root{path}")) for name, path in folders.items()}
