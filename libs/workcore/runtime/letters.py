"""An event as it travels: its subject, its bytes, and the hop's trace context."""

from collections import OrderedDict
from typing import NamedTuple, Self

from nats.aio.msg import Msg

from workcore.contracts.envelope import MAX_EVENT_BYTES, Event, decode, source_of
from workcore.contracts.events import Data, TimerFired
from workcore.contracts.events.base import FromRunner
from workcore.runtime import telemetry

SHARED_EVENTS = 2048
SHARED_BYTES = 16 * 1024

# Events are immutable, so the services of one process share each instead of decoding it again.
_decoded: OrderedDict[tuple[str, bytes], Event[Data]] = OrderedDict()


class Hopeless(Exception):
    """Handling this event can never succeed, so it is dead-lettered. Any other error is an outage."""


class Letter(NamedTuple):
    subject: str
    id: str
    body: bytes
    hop: str | None = None

    @classmethod
    def of(cls, event: Event[Data]) -> Self:
        letter = cls(event.route, event.id, event.encode(), telemetry.current_hop())
        _remember(letter.subject, letter.body, event)
        return letter


class Heard(NamedTuple):
    event: Event[Data]
    body: bytes
    hop: str | None


def read(message: Msg) -> Heard:
    event = _decoded.get((message.subject, message.data))
    if event is None:
        event = _checked(message.subject, message.data)
        _remember(message.subject, message.data, event)
    return Heard(event, message.data, message.headers.get("traceparent") if message.headers else None)


def _remember(subject: str, body: bytes, event: Event[Data]) -> None:
    if len(body) <= SHARED_BYTES:
        _decoded[subject, body] = event
        if len(_decoded) > SHARED_EVENTS:
            _decoded.popitem(last=False)


def _checked(subject: str, body: bytes) -> Event[Data]:
    """Decode a message, and check that it is what its subject, which permissions guard, says it is."""
    if len(body) > MAX_EVENT_BYTES:
        raise Hopeless(f"it has {len(body):,} bytes, and the limit is {MAX_EVENT_BYTES:,}")
    _, channel, *rest = subject.split(".")
    try:
        event = decode(body, TimerFired.kind if channel == "timers" else ".".join(rest[:2]))
    except ValueError as error:
        raise Hopeless(str(error)) from error
    if channel == "events" and event.route != subject:
        raise Hopeless(f"it belongs on {event.route}")
    if event.workid is not None and event.workid.rpartition("/")[0] != f"{event.space}/{event.subject}":
        raise Hopeless("its `workid` is not of its space and subject")
    if isinstance(event.data, FromRunner) and event.source != source_of(f"runner/{event.data.runner}"):
        raise Hopeless("its `source` is not the runner that sent it")
    return event
