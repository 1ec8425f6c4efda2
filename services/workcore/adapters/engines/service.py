"""The engines service's wiring: events become orders, and each order has a follower."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial

from nats.aio.msg import Msg

from workcore.adapters.engines.connecting import connected
from workcore.adapters.engines.follower import Follower
from workcore.adapters.engines.orders import Order, Orders, key_of
from workcore.contracts.envelope import Event, route_of
from workcore.contracts.events import Data, WorkFinished, WorkSteered
from workcore.contracts.events.runs import RunRequested
from workcore.contracts.flows import Cursor
from workcore.providers.engine import EngineDown, EngineRefusal
from workcore.runtime import topology
from workcore.runtime.bus import BusDown
from workcore.runtime.host import Host
from workcore.runtime.letters import Heard
from workcore.runtime.tasks import background

HEARD = (RunRequested, WorkSteered, WorkFinished)
SWEEP_SECONDS = 30
"""How long the runs of a replica that is gone for good go unfollowed."""
CURSOR_SECONDS = 3
REMEMBERED_WORKS = 2000

News = WorkSteered | datetime
"""A steering, or when the Work finished."""

log = logging.getLogger(__name__)


class Runs:
    def __init__(self, host: Host) -> None:
        self._host, self.orders = host, Orders(host)
        self._followers: dict[str, tuple[Follower, asyncio.Task[None]]] = {}
        self._early: OrderedDict[str, list[News]] = OrderedDict()
        """For Works without an order: after an outage, a Work's end can be heard before its request."""

    async def hear(self, batch: list[Heard]) -> None:
        for event, _, _ in batch:
            key, data = key_of(event.workid), event.data
            if isinstance(data, RunRequested):
                await self._request(key, event, data)
                continue
            news = data if isinstance(data, WorkSteered) else event.time
            if await self.orders.change(key, partial(_note, [news])):
                self._follow(key)
            else:
                self._early.setdefault(key, []).append(news)
                if len(self._early) > REMEMBERED_WORKS:
                    self._early.popitem(last=False)

    async def cursor(self, question: Msg) -> bytes:
        return (await self._cursor(key_of(question.data.decode()))).model_dump_json().encode()

    async def sweep(self, *_: object) -> None:
        await self.orders.ensure()
        for key in await self.orders.keys():
            self._follow(key)

    async def keep_sweeping(self) -> None:
        try:
            while True:
                await asyncio.sleep(SWEEP_SECONDS)
                try:
                    await self.sweep()
                except BusDown as error:
                    log.warning("the runs cannot be listed: %r", error)
        finally:
            for _, task in list(self._followers.values()):
                task.cancel()

    async def busy(self) -> bool:
        return bool(self._followers)

    async def _request(self, key: str, event: Event[Data], request: RunRequested) -> None:
        def revise(order: Order) -> None:
            _note(self._early.get(key, []), order)
            if request.revision > order.request.revision:
                if request.engine != order.request.engine:
                    order.reference = None
                order.request = request

        await self.orders.change(key, revise, Order(about=event.address, cause=event.id, request=request))
        self._follow(key)

    def _follow(self, key: str) -> None:
        async def follow(follower: Follower) -> None:
            try:
                await follower.follow()
            finally:
                del self._followers[key]

        if key not in self._followers:
            follower = Follower(self._host, self.orders, key)
            self._followers[key] = follower, asyncio.create_task(follow(follower))
        self._followers[key][0].changed.set()

    async def _cursor(self, key: str) -> Cursor:
        if (order := await self.orders.get(key)) is None:
            return Cursor(text="has no open run")
        if order.reference is None:
            return Cursor(text=f"is unreachable: {order.problem}" if order.problem else "is starting the run")
        environ = self._host.environments.of(order.request.project)
        try:
            async with asyncio.timeout(CURSOR_SECONDS), connected(order.request.engine, environ) as engine:
                cursor = await engine.cursor(order.reference)
        except (EngineDown, EngineRefusal, TimeoutError) as error:
            return Cursor(text=f"is unreachable: {str(error) or 'it does not answer'}")
        return Cursor(text=f"says: {cursor.text}", moved_at=cursor.moved_at)


def _note(news: list[News], order: Order) -> None:
    for each in news:
        if isinstance(each, datetime):
            order.over = each
        elif each.action != "cancel" and each not in order.steerings:
            order.steerings.append(each)


@asynccontextmanager
async def serve(host: Host) -> AsyncIterator[None]:
    runs = Runs(host)
    await runs.sweep()
    host.bus.after_outage(runs.sweep)
    host.busy.append(runs.busy)
    async with (
        background(runs.keep_sweeping()),
        host.bus.hearing("engines", [route_of(kind) for kind in HEARD], runs.hear),
        host.bus.answering(topology.CURSORS, runs.cursor, group="engines"),
    ):
        yield
