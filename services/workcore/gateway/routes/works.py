"""Starting, listing, reading and steering Works."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Response
from pydantic import Field

from workcore.contracts.base import Model, Text
from workcore.contracts.events import WorkFinished
from workcore.contracts.events.requests import MAX_MESSAGE_CHARACTERS, Request, Steering
from workcore.contracts.queries import Audit
from workcore.contracts.resolution import Resolution
from workcore.contracts.views import Answer, Explanation, Status, WorkPage
from workcore.contracts.workstate import WorkState
from workcore.gateway.callers import Calling
from workcore.gateway.parts import Gateway, KeyInPath, Parts
from workcore.gateway.routes.runs import with_cursor
from workcore.gateway.state import conflicts
from workcore.gateway.state.effective import Generation, explanations
from workcore.gateway.views import Record

router = APIRouter(prefix="/v1", tags=["works"])

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=500, description="Sending the same key again gives the same answer, for good."),
]
Filter = Annotated[Text | None, Query(max_length=200)]
GenerationNumber = Annotated[int | None, Query(ge=1, description="By default, the latest.")]
AUDIT_SECONDS = 5


class JsonLines(Response):
    media_type = "application/jsonl"


class Decision(Model):
    allowed: bool
    note: Text | None = Field(default=None, max_length=MAX_MESSAGE_CHARACTERS)


def generation_of(record: Record, number: int | None = None) -> Generation:
    if number and number > record.summary.generation:
        raise HTTPException(404, f"The latest generation of this Work is {record.summary.generation}.")
    return Generation(record.events, number or record.summary.generation)


@router.post("/works")
async def start(
    request: Request, caller: Calling, parts: Parts, idempotency_key: IdempotencyKey = None
) -> Answer:
    """Open a Work, or join the one that has the request's key."""
    return await parts.desk.start(caller, request, idempotency_key)


@router.get("/works")
async def list_works(
    caller: Calling,
    parts: Parts,
    status: Status | None = None,
    project: Filter = None,
    group: Filter = None,
    search: Filter = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern="^([0-9a-f]{2})*$", max_length=2000)] = None,
) -> WorkPage:
    """Newest first. `search` looks in keys and titles."""
    equal = {"status": status, "project": project, "group": group}
    return await parts.views.page(caller.space, equal, search, limit, cursor)


@router.get("/works/{key}")
async def show(
    key: KeyInPath,
    caller: Calling,
    parts: Parts,
    generation: GenerationNumber = None,
    audit: Annotated[bool, Query(description="Also ask Git, and the flow's engine.")] = False,
    after: Annotated[int | None, Query(description="Wait for a later `revision` than this.")] = None,
    wait: Annotated[float, Query(ge=0, le=60)] = 25,
) -> WorkState:
    """The Effective Work State."""
    if after is not None:
        async for _ in parts.watch.changes(caller.space, key, wait):
            summary = await parts.views.summary(caller.space, key)
            if summary is None or summary.revision > after:
                break
    record = await parts.record(caller.space, key)
    chosen = generation_of(record, generation)
    work = chosen.state(record.summary)
    work = await with_cursor(work, chosen, parts, always=audit)
    return await _audited(work, chosen, record, parts) if audit and chosen.orders else work


@router.get("/works/{key}/why")
async def why(key: KeyInPath, caller: Calling, parts: Parts) -> list[Explanation]:
    """Every decision and fact, with its reason and its cause. A key that was refused has them too."""
    record = await parts.views.record(caller.space, key) or await parts.record(caller.space, key)
    return explanations(record.events)


@router.get("/works/{key}/events", response_class=JsonLines)
async def history(key: KeyInPath, caller: Calling, parts: Parts) -> Response:
    """The Work's CloudEvents from the ledger, one per line."""
    record = await parts.views.record(caller.space, key) or await parts.record(caller.space, key)
    return JsonLines(b"".join(each.encode() + b"\n" for each in record.events))


@router.get("/works/{key}/resolution")
async def resolution(key: KeyInPath, caller: Calling, parts: Parts) -> Resolution:
    """The frozen configuration, with the layer of each value."""
    return generation_of(await parts.record(caller.space, key)).resolution


@router.post("/works/{key}/steering")
async def steer(
    key: KeyInPath, steering: Steering, caller: Calling, parts: Parts, idempotency_key: IdempotencyKey = None
) -> Answer:
    """Answers once the steering has taken effect."""
    return await parts.desk.steer(caller, key, steering, idempotency_key)


@router.post("/approvals/{approval}")
async def decide(
    approval: str, decision: Decision, caller: Calling, parts: Parts, idempotency_key: IdempotencyKey = None
) -> Answer:
    """Approve or deny. Only the first answer counts."""
    key = await parts.views.work_awaiting(caller.space, approval)
    if key is None:
        raise HTTPException(404, "No approval has this id; `workcore show KEY` lists a Work's approvals.")
    steering = Steering(
        action="approve" if decision.allowed else "deny", approval=approval, text=decision.note
    )
    return await parts.desk.steer(caller, key, steering, idempotency_key)


async def _audited(work: WorkState, generation: Generation, record: Record, parts: Gateway) -> WorkState:
    order = generation.orders[-1]
    launches = (*work.attempts, *work.checks)
    question = Audit(
        site=order.site, artifacts=[each for launch in launches for each in launch.artifacts][-500:]
    )
    is_latest = work.generation == record.summary.generation
    delivered = next((each.data.commit for each in generation.of(WorkFinished) if is_latest), None)
    found, seen = work.conflicts, dict[str, object](time=datetime.now(UTC), note="")
    try:
        reply = await parts.runners.ask(work.space, order.runner, question, AUDIT_SECONDS)
        found = [*found, *conflicts.with_git(work, delivered, reply)]
    except HTTPException as error:
        seen = {"note": error.detail}
    sources = [each.model_copy(update=seen) if each.source == "git" else each for each in work.sources]
    return work.model_copy(update={"conflicts": found, "sources": sources})
