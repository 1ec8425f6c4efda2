import asyncio
from contextlib import suppress

import pytest

from tests.conftest import TOOLS
from tests.runtime.rig import rows
from tests.survival.stack import running
from workcore.client import Unreachable
from workcore.embedded.postgres import Postgres
from workcore.runtime.migrations import migrate
from workcore.runtime.settings import Settings
from workcore.testing.agent import script as s
from workcore.testing.repositories import git


@pytest.mark.long
@pytest.mark.timeout(420)
async def test_a_database_that_is_down_for_minutes_loses_no_request_result_or_runner(nats_url, tmp_path):
    async def ask_until_answered():
        while True:
            with suppress(Unreachable):
                return await stack.start("late", "once")
            await asyncio.sleep(1)

    with Postgres(tmp_path / "postgres", TOOLS) as postgres:
        migrate(postgres.url)
        settings = Settings(database_url=postgres.url, nats_url=nats_url, port=0, owner_token="a" * 48)
        async with running(settings, tmp_path) as stack:
            stack.start_runner("one")
            await stack.configure(s.turn(s.write("a.txt", "a"), s.wait_for("go"), s.verdict("pass")))
            await stack.start("early")
            written = await stack.written("one", "a.txt")
            await asyncio.to_thread(postgres.kill)
            written.with_name("go").touch()
            asking = asyncio.create_task(ask_until_answered())
            await asyncio.sleep(180)
            await asyncio.to_thread(postgres.start)

            assert (await asking).result == "opened"
            work = await stack.until("early", lambda work: work.closed)
            await stack.until("late", lambda work: work.attempts)
            assert [each.outcome for each in work.attempts] == ["passed"]
            assert git(stack.repository, "show", "workcore/early:a.txt") == "a"
            assert rows(settings, "SELECT FROM reaper.decisions WHERE route LIKE '%.lost.%'") == []
            assert rows(settings, "SELECT FROM correlation.dead_letters") == []
