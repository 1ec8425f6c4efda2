"""What others see of our events."""

import json

from cloudevents.core.formats.json import JSONFormat
from jsonschema import Draft202012Validator

from tests.kernel.runner import HANG, Runner, turn
from tests.kernel.test_approvals import asking
from tests.kernel.test_reaper import fall_silent
from tests.kernel.world import SERVICES, Kernel
from tests.runtime.rig import kernel, request, until
from workcore.contracts import events as e
from workcore.contracts.schemas.documents import documents


def eventful_days():
    rough = Kernel().run(claude=[turn("rate_limited")], test=[turn("failed")], review=[HANG] * 2).start()
    rough.steer("open").steer("retry").steer("pause", key="nothing")
    fall_silent(rough, rough.runner)
    rough.steer("cancel").wait(minutes=2)
    expired = asking()
    expired.wait(days=2)
    days = [
        rough,
        expired,
        Kernel().start("漢字 a/b"),
        asking().steer("approve", approval="a1"),
        asking().steer("cancel"),
    ]
    return [event for day in days for event in day.log]


def test_every_event_is_read_by_the_sdk_and_fits_the_schema():
    schema = json.loads(documents()["events.schema.json"])
    events = eventful_days()
    for event in events:
        read = JSONFormat().read(None, event.encode())
        assert (read.get_id(), read.get_subject(), read.get_time()) == (event.id, event.subject, event.time)
        assert read.get_extension("workid") == event.workid
        its_own = {"$ref": f"#/$defs/{read.get_type()}", "$defs": schema["$defs"]}
        Draft202012Validator(its_own).validate(json.loads(event.encode()))
    assert len({event.type for event in events}) >= 35


async def test_each_work_carries_one_trace_through_every_service(settings, audience):
    traces = {key: f"00-{key * 32}-{'1' * 16}-01" for key in "ab"}
    async with kernel(settings, Runner(), audience) as host:
        await host.bus.publish(*(request(key, traceparent=trace) for key, trace in traces.items()))
        await until(lambda: len(audience.of(e.WorkClosed)) == 2)
    events = [each.event for each in audience.heard.values() if each.event.subject]
    assert {(each.subject, each.traceparent) for each in events} == set(traces.items())
    assert {each.source.split("/")[2] for each in events} >= {*SERVICES, "flow", "runner"} - {"correlation"}
