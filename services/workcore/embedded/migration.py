"""Brings the embedded ledger up to date, in a process of its own so that Alembic's memory is given back."""

import subprocess
import sys

from workcore.embedded import files
from workcore.embedded.errors import DidNotStart
from workcore.embedded.postgres import Postgres
from workcore.runtime.migrations import heads, migrate


def migrate_if_behind(postgres: Postgres) -> None:
    # Among the data, so that it is lost, saved and restored with them.
    stamp, wanted = postgres.data / "workcore-revisions", heads()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__], input=postgres.url, capture_output=True, text=True
    )
    if done.returncode:
        raise DidNotStart(f"The ledger in {postgres.data} was not upgraded, and is as it was:\n{done.stderr}")
    files.write_private(stamp, wanted)


if __name__ == "__main__":
    try:
        migrate(input())
    except Exception as error:
        sys.exit(str(error))
