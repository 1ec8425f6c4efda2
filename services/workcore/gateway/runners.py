"""Asking a runner for what never enters the ledger: logs, diffs and the content of artifacts."""

from collections.abc import AsyncIterator

from fastapi import HTTPException

from workcore.contracts.queries import Query, ReadArtifact, ReadDiff, ReadLog, Reply
from workcore.runtime import topology
from workcore.runtime.bus import Bus, BusDown

TIMEOUT_SECONDS = 20


class Runners:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    async def ask(self, space: str, runner: str, query: Query, timeout: float = TIMEOUT_SECONDS) -> Reply:
        subject = topology.questions_for(space, runner)
        try:
            body = await self._bus.ask(subject, query.model_dump_json().encode(), timeout)
        except BusDown as error:
            raise HTTPException(503, f"Runner {runner} holds this and does not answer; start it.") from error
        reply = Reply.model_validate_json(body)
        if reply.problem:
            raise HTTPException(410, reply.problem)
        return reply

    async def read(
        self, space: str, runner: str, query: ReadLog | ReadDiff | ReadArtifact
    ) -> AsyncIterator[bytes]:
        """The first chunk is fetched before this returns, so that a failure can still be a response."""
        waits = isinstance(query, ReadLog) and query.wait > 0
        first = await self.ask(space, runner, query.model_copy(update={"wait": 0} if waits else {}))

        async def chunks() -> AsyncIterator[bytes]:
            reply, offset = first, query.offset
            yield reply.data
            while not reply.complete and (reply.data or waits):
                offset += len(reply.data)
                reply = await self.ask(space, runner, query.model_copy(update={"offset": offset}))
                yield reply.data

        return chunks()
