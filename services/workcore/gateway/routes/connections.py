"""Trackers, forges and chats: their webhooks, and starting a Work from an issue's address."""

from urllib.parse import unquote

from fastapi import APIRouter, HTTPException, Response
from fastapi import Request as HttpRequest
from fastapi.responses import PlainTextResponse

from workcore.contracts.errands import ISSUES, IssueAnswer, IssueWanted
from workcore.contracts.events import WorkRequested
from workcore.contracts.events.requests import Request
from workcore.contracts.members import OWNER
from workcore.contracts.signals import Hookup
from workcore.contracts.views import Answer
from workcore.gateway import hooks
from workcore.gateway.callers import Calling
from workcore.gateway.desk import scoped
from workcore.gateway.parts import Parts
from workcore.gateway.routes.works import IdempotencyKey
from workcore.providers.tracker import Delivery
from workcore.runtime.bus import BusDown

router = APIRouter(tags=["connections"])

SNAPSHOT_SECONDS = 30


@router.post("/hooks/{space}/{project}/{connection}", response_class=PlainTextResponse)
async def webhook(space: str, project: str, connection: str, request: HttpRequest, parts: Parts) -> Response:
    """Its signature is its only credential. 200 means that it is stored, or means nothing to Workcore."""
    state = request.app.state
    if not hasattr(state, "hooks"):
        state.hooks = hooks.Hooks(parts)
    hookup = await state.hooks.find((space, unquote(project), unquote(connection)))
    reading = await state.hooks.take(hookup, Delivery(dict(request.headers), await request.body()))
    return PlainTextResponse(reading.reply or (f"Ignored. {reading.ignored}" if reading.ignored else ""))


@router.get("/v1/connections")
async def connections(caller: Calling, parts: Parts) -> list[Hookup]:
    """Those of the caller's space; for the owner's token, those of every space."""
    return await hooks.hookups(parts.views, None if caller.actor == OWNER else caller.space)


@router.post("/v1/issues")
async def start_issue(
    request: Request, caller: Calling, parts: Parts, idempotency_key: IdempotencyKey = None
) -> Answer:
    """Open or join the Work of the issue whose address is the `objective`."""
    if request.key:
        raise HTTPException(422, "An issue's Work has the issue's own key; leave `key` out.")
    wanted = IssueWanted(space=caller.space, project=request.project, url=request.objective)
    try:
        reply = await parts.host.bus.ask(ISSUES, wanted.model_dump_json().encode(), SNAPSHOT_SECONDS)
    except BusDown as error:
        raise HTTPException(503, "The issue could not be read in time; is `trackers` served?") from error
    answer = IssueAnswer.model_validate_json(reply)
    if (found := answer.found) is None:
        raise HTTPException(answer.status, answer.problem)
    requested = WorkRequested(
        **dict(request.model_copy(update={"key": found.key, "project": found.project})),
        origin=found.origin,
        snapshot=found.snapshot,
        actor=caller.actor,
        reason=f"{caller.actor.name} asks for a Work on this issue.",
    )
    opened = await parts.desk.ask(caller, requested, found.key, scoped(caller, idempotency_key))
    return await parts.desk.once_visible(opened)
