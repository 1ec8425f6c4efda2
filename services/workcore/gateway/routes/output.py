"""What only a Work's runner holds: its diff, logs, artifacts and shell."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import PlainTextResponse, StreamingResponse

from workcore.briefing import render
from workcore.contracts.events import AttemptEnded, AttemptPlanned
from workcore.contracts.events.attempts import AgentTask, ShellTask
from workcore.contracts.evidence import Artifact
from workcore.contracts.queries import ReadActivity, ReadArtifact, ReadDiff, ReadLog, TypeInShell
from workcore.contracts.workstate import HandoffView
from workcore.gateway.callers import Calling
from workcore.gateway.description import taking
from workcore.gateway.parts import Gateway, KeyInPath, Parts
from workcore.gateway.routes.works import GenerationNumber, generation_of
from workcore.gateway.state.effective import Generation

router = APIRouter(prefix="/v1/works/{key}", tags=["output"])

LOG_WAIT_SECONDS = 10
Extent = Annotated[int | None, Query(ge=1, le=10_000)]


@router.get("/diff", response_class=PlainTextResponse)
async def diff(
    key: KeyInPath, caller: Calling, parts: Parts, generation: GenerationNumber = None
) -> StreamingResponse:
    """From the base to the latest checkpoint. Empty until there is one."""
    record = await parts.record(caller.space, key)
    chosen = generation_of(record, generation)
    checkpoint = chosen.state(record.summary).checkpoint
    if checkpoint is None:
        return _text(iter(()))
    runner = next(each.data.runner for each in chosen.of(AttemptEnded) if each.data.checkpoint == checkpoint)
    question = ReadDiff(project=record.summary.project, base=checkpoint.base, head=checkpoint.commit)
    return _text(await parts.runners.read(caller.space, runner, question))


@router.get("/logs/{attempt}", response_class=PlainTextResponse)
async def log(
    key: KeyInPath,
    attempt: str,
    caller: Calling,
    parts: Parts,
    generation: GenerationNumber = None,
    follow: bool = False,
) -> StreamingResponse:
    """One attempt's native output, with secrets masked."""
    chosen = generation_of(await parts.record(caller.space, key), generation)
    order = _order(chosen, attempt)
    question = ReadLog(
        workid=str(chosen.opened.work), attempt=attempt, wait=LOG_WAIT_SECONDS if follow else 0
    )
    return _text(await parts.runners.read(caller.space, order.runner, question))


@router.get("/activity", response_class=PlainTextResponse)
async def activity(key: KeyInPath, caller: Calling, parts: Parts) -> PlainTextResponse:
    """One line on what the live attempt is doing."""
    chosen = generation_of(await parts.record(caller.space, key))
    with suppress(HTTPException):
        for order in chosen.orders[-1:]:
            question = ReadActivity(workid=str(chosen.opened.work))
            return PlainTextResponse((await parts.runners.ask(caller.space, order.runner, question, 2)).data)
    return PlainTextResponse("")


@router.get("/artifacts/{digest}", response_class=PlainTextResponse)
async def artifact(key: KeyInPath, digest: str, caller: Calling, parts: Parts) -> StreamingResponse:
    """A plan, findings, a report or a check's log, from any generation."""
    record = await parts.record(caller.space, key)
    for end in (event.data for event in reversed(record.events) if isinstance(event.data, AttemptEnded)):
        for each in end.artifacts:
            if each.digest == digest:
                question = ReadArtifact(project=record.summary.project, artifact=each)
                return _text(await parts.runners.read(caller.space, end.runner, question))
    raise HTTPException(404, "This Work has no artifact with that digest; `show --json` lists them.")


@router.get("/handoff")
async def handoff(
    key: KeyInPath,
    caller: Calling,
    parts: Parts,
    attempt: str | None = None,
    generation: GenerationNumber = None,
) -> HandoffView:
    """The record that an attempt started from; by default, the latest attempt."""
    chosen = generation_of(await parts.record(caller.space, key), generation)
    for order in reversed(chosen.orders):
        if isinstance(order.task, AgentTask) and attempt in (None, order.attempt):
            memory, texts = order.task.handoff.memory, {}
            for each in [*([memory.plan] if memory.plan else []), *memory.findings]:
                with suppress(HTTPException):  # The Markdown says which are missing.
                    texts[each.digest] = await _content(parts, caller.space, order, each)
            return HandoffView(record=order.task.handoff, markdown=render(order.task.handoff, texts))
    raise HTTPException(404, "No such attempt has been given a handoff yet; `workcore show` lists them.")


@router.post("/shells/{shell}", status_code=204, openapi_extra=taking("application/octet-stream", {}))
async def type_in_shell(
    key: KeyInPath,
    shell: str,
    request: Request,
    caller: Calling,
    parts: Parts,
    columns: Extent = None,
    rows: Extent = None,
) -> None:
    """The body is keys for the shell that this caller opened."""
    record = await parts.record(caller.space, key)
    if not (await parts.rosters.of(caller.space)).allows(caller.actor, "executor", record.summary.project):
        raise HTTPException(403, f"{caller.actor.name} may not steer this Work; an admin can allow it.")
    chosen = generation_of(record)
    order = _order(chosen, shell)
    if not isinstance(order.task, ShellTask) or order.task.actor.name != caller.actor.name:
        raise HTTPException(403, "Only whoever opened a shell may type in it; `workcore open` gives you one.")
    size = (columns, rows) if columns and rows else None
    question = TypeInShell(
        workid=str(chosen.opened.work), attempt=shell, keys=await request.body(), size=size
    )
    await parts.runners.ask(caller.space, order.runner, question)


def _order(generation: Generation, attempt: str) -> AttemptPlanned:
    orders = {order.attempt: order for order in generation.orders}
    if attempt not in orders:
        raise HTTPException(404, f"This Work has no such attempt; it has {', '.join(orders) or 'none yet'}.")
    return orders[attempt]


async def _content(parts: Gateway, space: str, order: AttemptPlanned, artifact: Artifact) -> str:
    chunks = await parts.runners.read(
        space, order.runner, ReadArtifact(project=order.site.project, artifact=artifact)
    )
    return b"".join([chunk async for chunk in chunks]).decode(errors="replace")


def _text(chunks: AsyncIterator[bytes] | Iterator[bytes]) -> StreamingResponse:
    return StreamingResponse(chunks, media_type="text/plain", headers={"X-Content-Type-Options": "nosniff"})
