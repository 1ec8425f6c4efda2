"""Putting errands in a connection's queue."""

from collections.abc import Iterable

from workcore.contracts.errands import Errand, queue_of
from workcore.contracts.signals import Hookup
from workcore.runtime.bus import Bus
from workcore.runtime.letters import Letter


async def post_errands(bus: Bus, hookup: Hookup, errands: Iterable[Errand]) -> None:
    """Returns once JetStream has stored them. An errand may be done twice, so it needs no id."""
    queue = queue_of(hookup)
    await bus.post(Letter(queue, "", each.model_dump_json(exclude_none=True).encode()) for each in errands)
