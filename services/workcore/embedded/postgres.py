"""A private Postgres server."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from workcore.embedded import files
from workcore.embedded.errors import DidNotStart, MissingPrograms
from workcore.embedded.programs import find_postgres
from workcore.embedded.server import ENVIRONMENT, Server

ADMIN = "workcore"

_SETTINGS = {
    # A socket's path may have about 100 bytes, which a home folder can exceed.
    "unix_socket_directories": "",
    "listen_addresses": files.LOOPBACK,
    "shared_buffers": "32MB",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    "max_logical_replication_workers": "0",
    "jit": "off",
    "log_checkpoints": "off",
}


class Postgres(Server):
    name = program = "postgres"

    @property
    def url(self) -> str:
        return self.url_of("postgres")

    def url_of(self, database: str) -> str:
        """With the admin's login."""
        password = files.credential(self.folder / "password")
        return f"postgresql://{ADMIN}:{password}@{files.LOOPBACK}:{self.port}/{database}?sslmode=disable"

    @property
    def client_environment(self) -> dict[str, str]:
        """The admin's login, for Postgres's own programs."""
        password = files.credential(self.folder / "password")
        return {"PGHOST": files.LOOPBACK, "PGPORT": str(self.port), "PGUSER": ADMIN, "PGPASSWORD": password}

    def _prepare(self) -> Sequence[str | Path]:
        postgres = self.find()
        if not self.data.exists():
            self._initialize(postgres.with_name("initdb"))
        # No process uses the folder by now, but Postgres would believe a pid that was reused.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        settings = _SETTINGS | {"port": str(self.port), "fsync": "on" if self._durable else "off"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [*_not_as_root(), postgres, "-D", self.data, *options]

    def _is_ready(self) -> bool:
        try:
            return (self.data / "postmaster.pid").read_bytes().split()[-1:] == [b"ready"]
        except FileNotFoundError:
            return False

    def find(self) -> Path:
        stamp = self.data / "PG_VERSION"
        major = int(stamp.read_text().partition(".")[0]) if stamp.exists() else None
        if fitting := find_postgres(self._tools, major):
            return fitting.path
        if other := find_postgres(self._tools):
            raise DidNotStart(
                f"The ledger in {self.data} was written by Postgres {major}, and only Postgres "
                f"{other.version[0]} is installed. Nothing was changed. Install Postgres {major} beside it "
                f"(Debian: postgresql-{major}; Homebrew: postgresql@{major}), and Workcore will use it. "
                "`workcore backup` and `restore` then carry the ledger to the newer version. "
                "Or move that folder away, to start with an empty ledger."
            )
        raise MissingPrograms([self.name])

    def _initialize(self, initdb: Path) -> None:
        """In a folder of its own, so that an interrupted run is never taken for a ledger."""
        for abandoned in self.folder.glob("initdb-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix="initdb-", dir=self.folder))
        files.credential(password := self.folder / "password")
        options = [f"--username={ADMIN}", f"--pwfile={password}", "--auth=scram-sha-256"]
        options += ["--encoding=UTF8", "--locale=C", *([] if self._durable else ["--no-sync"])]
        done = subprocess.run(
            [*_not_as_root(), initdb, "-D", draft, *options],
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            if said.startswith("unshare:"):
                said += "\nPostgres refuses root, and user namespaces are off here. Run as another user."
            raise DidNotStart(f"Postgres could not create its data folder in {self.folder}:\n{said}")
        draft.rename(self.data)


def _not_as_root() -> list[str]:
    """Postgres refuses root. In a user namespace it has another name, and root's folders can stay private."""
    if os.geteuid() != 0:
        return []
    if (unshare := shutil.which("unshare", path=os.defpath)) is None:
        raise DidNotStart("Postgres refuses to run as root. Run Workcore as another user.")
    return [unshare, "--user", "--map-user=65534", "--map-group=65534"]
