import asyncio
from contextlib import suppress

from workcore.runtime import tasks


async def test_a_loop_that_loses_one_cancellation_still_ends_with_its_block(monkeypatch):
    monkeypatch.setattr(tasks, "INSIST_SECONDS", 0.01)
    running = asyncio.Future()

    async def deaf_once():
        running.set_result(asyncio.current_task())
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async with tasks.background(deaf_once()):
        task = await running
    assert task.cancelled()
