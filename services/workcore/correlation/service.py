"""The correlation service's wiring."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from sqlalchemy import text

from workcore.contracts import events
from workcore.correlation import approvals, board, dead_letters, works
from workcore.runtime import topology
from workcore.runtime.decider import Decider, by_space, by_work
from workcore.runtime.host import Host
from workcore.runtime.ledger import Change
from workcore.runtime.service import deciding

APPROVAL = Decider(
    "approval",
    approvals.Approval,
    (events.ApprovalRequested, events.ApprovalWithdrawn, events.WorkSteered),
    approvals.by_approval,
    approvals.decide,
)
BOARD = Decider(
    "board",
    board.Board,
    (
        events.RunnerReported,
        events.RunnerLost,
        events.ProfileCooled,
        events.CleanupStuck,
        events.CleanupRecovered,
    ),
    by_space,
    board.decide,
    snapshots=True,
)
WORK = Decider("work", works.Work, (events.Data,), by_work, works.decide, archives=True)
# An approval can be answered by the time that a Work's state shows it.
DECIDERS = (APPROVAL, BOARD, WORK)

# A Work that waits for a person needs no process until that person's next command.
UNDER_WAY = text("""
    SELECT true FROM works WHERE open AND summary ->> 'status' IN ('queued', 'running', 'waiting')
    AND coalesce(summary ->> 'awaits', 'quota') IN ('quota', 'approval') LIMIT 1
""")


@asynccontextmanager
async def serve(host: Host) -> AsyncIterator[None]:
    async def announce(changes: list[Change]) -> None:
        keys = [change.key.removeprefix("work:") for change in changes if change.key.startswith("work:")]
        if keys:
            await host.bus.nats.publish(topology.CHANGES, json.dumps(keys).encode())

    async with (
        deciding(host, "correlation", DECIDERS, announce) as ledger,
        host.bus.consuming("undertaker", [topology.DEAD_LETTERS], partial(dead_letters.keep, ledger)),
    ):

        async def busy() -> bool:
            return bool(await ledger.rows(UNDER_WAY))

        host.busy.append(busy)
        yield
