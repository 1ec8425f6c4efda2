"""The servers that every measurement runs on, with durability on, and the CPU that processes have used."""

import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from workcore.embedded.broker import Nats
from workcore.embedded.postgres import Postgres
from workcore.providers.tools import Tools
from workcore.runtime.migrations import migrate
from workcore.runtime.settings import Settings


@dataclass
class Servers:
    folder: Path
    postgres: Postgres

    def database(self) -> str:
        name = f"bench_{secrets.token_hex(4)}"
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            connection.execute("CHECKPOINT")  # So that nobody pays for what the one before them wrote.
        return self.postgres.url_of(name)

    @contextmanager
    def for_workcore(self) -> Iterator[tuple[Settings, Nats]]:
        """An empty ledger and an empty stream."""
        url, home = self.database(), Path(tempfile.mkdtemp(dir=self.folder))
        migrate(url)
        with Nats(home / "nats", tools(), durable=True) as nats:
            token = secrets.token_hex()
            yield Settings(home=home, database_url=url, nats_url=nats.url, port=0, owner_token=token), nats


def tools() -> Tools:
    return Tools(Settings().tools_folder)


@contextmanager
def servers() -> Iterator[Servers]:
    with (
        tempfile.TemporaryDirectory(prefix="workcore-bench-") as folder,
        Postgres(Path(folder, "postgres"), tools(), durable=True) as postgres,
    ):
        yield Servers(Path(folder), postgres)


def cpu_seconds(pids: Iterable[int]) -> float:
    """Of these processes and all their children, ended ones too."""
    total = 0.0
    for root in map(psutil.Process, pids):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total
