import os
import subprocess

import nats
import psutil
import psycopg
import pytest

from tests.conftest import TOOLS
from workcore.embedded import files
from workcore.embedded.broker import Nats
from workcore.embedded.errors import DidNotStart
from workcore.embedded.postgres import Postgres


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def own_postgres(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / ("a long home's 名前 " * 8) / "postgres"
    (folder / "initdb-interrupted").mkdir(parents=True)
    (folder / "initdb-interrupted" / "PG_VERSION").write_text("15\n")
    with Postgres(folder, TOOLS, durable=False) as server:
        yield server


def test_postgres_starts_in_utf8_under_a_long_path_after_an_interrupted_initdb(own_postgres):
    assert query(own_postgres.url, "SHOW server_encoding") == [("UTF8",)]
    assert not list(own_postgres.folder.glob("initdb-*"))


def test_postgres_needs_its_password_which_only_the_owner_can_read(own_postgres):
    password = own_postgres.folder / "password"
    assert password.stat().st_mode & 0o777 == 0o600
    assert password.read_text() not in " ".join(psutil.Process(own_postgres.pid).cmdline())
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        query(own_postgres.url.replace(password.read_text(), "wrong"), "SELECT 1")


def test_killed_postgres_returns_at_its_address_and_spares_whoever_has_its_old_pid(own_postgres):
    url = own_postgres.url
    query(url, "CREATE TABLE kept AS SELECT 7 AS n")
    own_postgres.kill()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=own_postgres.data) as bystander:
        lock = own_postgres.data / "postmaster.pid"
        lock.write_text(lock.read_text().replace(str(own_postgres.pid), str(bystander.pid), 1))
        own_postgres.start()
        assert bystander.poll() is None
    assert query(url, "SELECT n FROM kept") == [(7,)]


def test_a_ledger_of_another_major_version_is_left_untouched(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "PG_VERSION").write_text("99\n")
    with pytest.raises(DidNotStart, match="Install Postgres 99"):
        Postgres(tmp_path, TOOLS).start()
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["PG_VERSION"]


async def test_killed_nats_returns_at_its_address_with_its_streams(nats_server):
    url = nats_server.url
    async with await nats.connect(url) as client:
        await client.jetstream().add_stream(name="KEPT", subjects=["kept"])
        await client.jetstream().publish("kept", b"7")
    nats_server.kill()
    nats_server.start()
    async with await nats.connect(url) as client:
        assert (await client.jetstream().get_msg("KEPT", 1)).data == b"7"


def test_a_new_owner_replaces_the_server_left_in_its_folder_and_no_other(nats_server, tmp_path):
    with Nats(tmp_path, TOOLS) as orphan, Nats(tmp_path, TOOLS) as heir:
        orphan.wait()
        assert heir.url == orphan.url
    assert psutil.Process(nats_server.pid).status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(("version", "synced"), [("2.9.10", False), ("2.10.0", True)])
def test_nats_syncs_each_write_where_it_can_and_a_failed_start_quotes_it(
    tmp_path, monkeypatch, version, synced
):
    program = tmp_path / "tools/nats/bin/nats-server"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo v{version} && exit\necho no space; exit 1')
    program.chmod(0o755)
    monkeypatch.setattr("workcore.embedded.programs._NATS_PLACES", ())
    with pytest.raises(DidNotStart, match="no space"):
        Nats(tmp_path, type(TOOLS)(tmp_path / "tools")).start()
    assert ('"sync_interval": "always"' in (tmp_path / "server.conf").read_text()) == synced


@pytest.mark.parametrize(
    ("guest", "may_say", "may_hear"),
    [
        ("bot", ["workcore.intake.bot"], []),
        ("analytics", [], ["workcore.events.work.opened"]),
    ],
)
async def test_a_guest_says_and_hears_only_its_own_subjects(nats_server, guest, may_say, may_hear):
    subjects = ["workcore.intake.bot", "workcore.intake.other", "workcore.events.work.opened"]
    subjects += ["_INBOX.bot.1", "_INBOX.other.1"]

    async def heard(speaker, listener):
        subscriptions = [await listener.subscribe(subject) for subject in subjects]
        await settled(listener)
        for subject in subjects:
            await speaker.publish(subject)
        await settled(speaker)
        await settled(listener)
        return [each.subject for each in subscriptions if each.pending_msgs]

    async def settled(client):
        # A ping can overtake what the client has buffered; the second cannot.
        await client.flush()
        await client.flush()

    async def refused(error):
        """Each refusal is expected."""

    async with (
        await nats.connect(nats_server.url) as owner,
        await nats.connect(nats_server.url_of(guest), error_cb=refused) as visitor,
    ):
        assert await heard(visitor, owner) == may_say
        assert await heard(owner, visitor) == may_hear


def test_a_full_log_is_emptied_under_its_writer_and_its_end_kept(tmp_path):
    path = tmp_path / "server.log"
    with path.open("ab", buffering=0) as writer:
        writer.write(os.urandom(files.MAX_LOG_BYTES) + b"last")
        files.trim_log(path)
        writer.write(b"next")
    assert path.read_bytes() == b"next"
    assert (tmp_path / "server.old.log").read_bytes().endswith(b"last")
