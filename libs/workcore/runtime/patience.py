"""Waiting, at the start, for a server that is not there yet."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from nats.errors import Error as NatsError

MAX_PAUSE_SECONDS = 2

Result = TypeVar("Result")

log = logging.getLogger(__name__)


async def patiently(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Try until Postgres and NATS answer. Any other failure is raised."""
    pause = 0.1
    while True:
        try:
            return await attempt()
        except Exception as error:
            if not _is_outage(error):
                raise
            log.warning("waiting for a server: %s", getattr(error, "orig", None) or repr(error))
        await asyncio.sleep(pause)
        pause = min(pause * 2, MAX_PAUSE_SECONDS)


def _is_outage(error: Exception) -> bool:
    if isinstance(error, NatsError | TimeoutError):
        return True
    # Imported here: a runner has no other use for it.
    from sqlalchemy.exc import OperationalError

    return isinstance(error, OperationalError)
