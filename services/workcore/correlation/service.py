"""The correlation service's wiring."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import product
from typing import get_args

from sqlalchemy import text

from workcore.contracts import events
from workcore.contracts.views import Status
from workcore.correlation import approvals, board, dead_letters, works
from workcore.runtime import topology
from workcore.runtime.decider import Decider, by_space, by_work
from workcore.runtime.host import Host
from workcore.runtime.ledger import Change
from workcore.runtime.metrics import Reading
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

BREATH_SECONDS = 0.01
"""No service waits for this one, so after a commit it lets the next events gather into one more."""

# A Work that waits for a person needs no process until that person's next command.
UNDER_WAY = text("""
    SELECT true FROM works WHERE open AND summary ->> 'status' IN ('queued', 'running', 'waiting')
    AND coalesce(summary ->> 'awaits', 'quota') IN ('quota', 'approval') LIMIT 1
""")
BY_STATUS = text("SELECT space, status, count(*) AS works FROM listing GROUP BY space, status")
DEAD = text("SELECT consumer, count(*) AS letters FROM dead_letters GROUP BY consumer")


@asynccontextmanager
async def serve(host: Host) -> AsyncIterator[None]:
    async def announce(changes: list[Change]) -> None:
        keys = [change.key.removeprefix("work:") for change in changes if change.key.startswith("work:")]
        if keys:
            await host.bus.nats.publish(topology.CHANGES, json.dumps(keys).encode())
            await asyncio.sleep(BREATH_SECONDS)

    async with (
        deciding(host, "correlation", DECIDERS, announce) as ledger,
        host.bus.consuming(
            "undertaker", [topology.DEAD_LETTERS], partial(dead_letters.keep, ledger, host.settings.space)
        ),
        host.bus.answering(
            topology.settling("*"), partial(dead_letters.settle, ledger, host.bus), group="correlation"
        ),
    ):

        async def busy() -> bool:
            return bool(await ledger.rows(UNDER_WAY))

        async def by_status() -> Reading:
            counts = {(row.space, row.status): row.works for row in await ledger.rows(BY_STATUS)}
            spaces = {host.settings.space, *(space for space, _ in counts)}
            zeros = dict.fromkeys(product(spaces, get_args(Status)), 0)
            return Reading("works", "Works, by their latest status.", ("space", "status"), zeros | counts)

        async def unsettled() -> Reading:
            counts = {(row.consumer,): row.letters for row in await ledger.rows(DEAD)}
            return Reading("dead_letters_kept", "Dead letters that await an operator.", ("consumer",), counts)

        host.busy.append(busy)
        host.gauges += [by_status, unsettled]
        yield
