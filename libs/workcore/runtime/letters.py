"""An event as it travels: its subject, its bytes, and the hop's trace context."""

from typing import NamedTuple, Self

from nats.aio.msg import Msg

from workcore.contracts.envelope import MAX_EVENT_BYTES, Event, decode, source_of
from workcore.contracts.events import Data, TimerFired
from workcore.contracts.events.base import FromRunner
from workcore.runtime import telemetry


class Hopeless(Exception):
    """Handling this event can never succeed, so it is dead-lettered. Any other error is an outage."""


class Letter(NamedTuple):
    subject: str
    id: str
    body: bytes
    hop: str | None = None

    @classmethod
    def of(cls, event: Event[Data]) -> Self:
        return cls(event.route, event.id, event.encode(), telemetry.current_hop())


class Heard(NamedTuple):
    event: Event[Data]
    body: bytes
    hop: str | None


def read(message: Msg) -> Heard:
    """Decode a message, and check that it is what its subject, which permissions guard, says it is."""
    if len(message.data) > MAX_EVENT_BYTES:
        raise Hopeless(f"it has {len(message.data):,} bytes, and the limit is {MAX_EVENT_BYTES:,}")
    _, channel, *rest = message.subject.split(".")
    try:
        event = decode(message.data, TimerFired.kind if channel == "timers" else ".".join(rest[:2]))
    except ValueError as error:
        raise Hopeless(str(error)) from error
    if channel == "events" and event.route != message.subject:
        raise Hopeless(f"it belongs on {event.route}")
    if event.workid is not None and event.workid.rpartition("/")[0] != f"{event.space}/{event.subject}":
        raise Hopeless("its `workid` is not of its space and subject")
    if isinstance(event.data, FromRunner) and event.source != source_of(f"runner/{event.data.runner}"):
        raise Hopeless("its `source` is not the runner that sent it")
    return Heard(event, message.data, (message.headers or {}).get("traceparent"))
