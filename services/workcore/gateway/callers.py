"""Who is calling. The resolver decides what they may ask; the gateway only establishes who they are."""

import hmac
from typing import Annotated, NamedTuple

from fastapi import Depends, Header, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from workcore.contracts.base import Token
from workcore.contracts.identity import Actor
from workcore.runtime.settings import Settings

OWNER = Actor(name="owner", vouched="admin")


class Caller(NamedTuple):
    space: str
    actor: Actor
    traceparent: str | None = None


async def identify(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    workcore_space: Annotated[
        Token | None, Header(description="For the owner's token: another space.")
    ] = None,
) -> Caller:
    settings: Settings = request.app.state.gateway.host.settings
    if bearer and hmac.compare_digest(bearer.credentials.encode(), settings.secret("owner_token").encode()):
        return Caller(workcore_space or settings.space, OWNER, request.headers.get("traceparent"))
    detail = "The token is missing or unknown; set WORKCORE_TOKEN, or send `Authorization: Bearer TOKEN`."
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


Calling = Annotated[Caller, Depends(identify)]
