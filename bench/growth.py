"""The kernel through each interface, and as its inputs grow."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import psutil
import uvloop

from bench import idle_runner
from bench.measure import Measure
from bench.servers import Servers
from bench.systems.workcore import Asker, kernel
from workcore.contracts.events import AttemptPlanned
from workcore.runtime.settings import Settings

AT_ONCE = 200


def measures(on: Servers) -> Iterator[Measure]:
    for part in (_interfaces, _attempts, _many_works):
        with on.for_workcore() as (settings, _):
            yield from uvloop.run(part(settings))


async def ms_per_work(asker: Asker, count: int) -> float:
    started = time.perf_counter()
    await asker.run(count, AT_ONCE, asker.over_nats)
    return 1000 * (time.perf_counter() - started) / count


async def _interfaces(settings: Settings) -> list[Measure]:
    found = []
    async with kernel(settings) as asker:
        for size, objective in (("a line", asker.objective), ("90 KB", "Prüfe die Rundung. 检查。\n" * 3000)):
            asker.objective = objective
            for name, ask in (("NATS", asker.over_nats), ("HTTP", asker.over_http)):
                lone = 1000 * statistics.median(await asker.run(30, 1, ask))
                found.append(Measure(f"A lone Work over {name}, with an objective of {size}", lone, "ms"))
    return found


async def _attempts(settings: Settings) -> list[Measure]:
    attempts = 0

    def passes(order: AttemptPlanned) -> bool:
        return order.task.role_name != "review" or int(order.attempt) >= attempts

    each = []
    async with kernel(settings, runner=partial(idle_runner.serve, passes=passes)) as asker:
        for attempts in (11, 101):
            each.append(1000 * statistics.median(await asker.run(5, 1, asker.over_nats)) / attempts)
    return [Measure("Per attempt, in a Work of 101", each[1], "ms", "of 11", each[0], 1.25)]


async def _many_works(settings: Settings) -> list[Measure]:
    async with kernel(settings) as asker:
        await ms_per_work(asker, 3000)  # Until every cache is full.
        early = psutil.Process().memory_info().rss
        await ms_per_work(asker, 7000)
        late = psutil.Process().memory_info().rss
    return [Measure("Memory after 10,000 Works", late / 1e6, "MB", "after 3,000", early / 1e6, 1.1)]
