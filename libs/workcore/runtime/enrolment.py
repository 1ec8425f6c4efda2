"""A runner's own login cannot make a consumer, so it asks a service to look after its one."""

from contextlib import AbstractAsyncContextManager

from nats.aio.msg import Msg

from workcore.runtime import topology
from workcore.runtime.bus import Bus, BusDown


def enrolling(bus: Bus) -> AbstractAsyncContextManager[None]:
    async def enrol(message: Msg) -> bytes:
        # Only the subject counts, since that is what the login is confined to.
        space, runner = message.subject.split(".")[2:]
        try:
            stream = await topology.ensure_stream(bus.jetstream, bus.replicas)
            durable = await topology.ensure_durable(bus.jetstream, topology.runner_durable(space, runner))
        except BusDown:
            return b""
        return f"{topology.lag_of(durable)} {stream.created}".encode()

    return bus.answering(topology.enrolment_of("*", "*"), enrol, group="enrolment")
