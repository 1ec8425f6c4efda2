"""NATS switches JetStream off when its disk is full, and keeps it off until it is started again."""

import asyncio
import logging
import os
import signal

from workcore.embedded.server import Server
from workcore.runtime.bus import Bus, BusDown

ROUND_SECONDS = 5

log = logging.getLogger(__name__)


async def keep_jetstream_on(nats: Server, bus: Bus) -> None:
    """End a server that holds the connection but twice gives no answer. Its supervisor starts the next."""
    silences = 0
    while True:
        await asyncio.sleep(0 if silences else ROUND_SECONDS)
        try:
            await bus.jetstream.account_info()
            silences = 0
        except BusDown:
            silences = silences + 1 if bus.nats.is_connected else 0
        if silences == 2:
            log.warning("JetStream does not answer, as after a full disk; ending NATS")
            os.kill(nats.pid, signal.SIGKILL)
            silences = 0
