"""What the routes work with."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Request
from pydantic import BeforeValidator

from workcore.contracts.identity import checked_key
from workcore.gateway.desk import Desk
from workcore.gateway.rosters import Rosters
from workcore.gateway.runners import Runners
from workcore.gateway.views import Record, Views
from workcore.gateway.watch import Watch
from workcore.runtime.host import Host


@dataclass(frozen=True)
class Gateway:
    host: Host
    views: Views
    watch: Watch
    desk: Desk
    runners: Runners
    rosters: Rosters

    async def record(self, space: str, key: str) -> Record:
        # A new generation's events may be a moment ahead of its opening.
        async for _ in self.watch.changes(space, key, 5):
            record = await self.views.record(space, key)
            if record is None or not record.summary.generation:
                break
            if record.summary.opened_at:
                return record
        raise HTTPException(404, f"No Work has the key {key}; `workcore ls` lists them.")


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


Parts = Annotated[Gateway, Depends(_gateway)]
Decoded = BeforeValidator(unquote)
KeyInPath = Annotated[str, BeforeValidator(lambda part: checked_key(unquote(part))), Path()]
