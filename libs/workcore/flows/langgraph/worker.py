"""Runs graphs for Works. LangGraph has no server here, so Workcore and its workers share one table."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.types import Command
from psycopg import AsyncConnection
from psycopg.types.json import Jsonb

from workcore.contracts.base import clean

SWEEP_SECONDS = 2
"""A killed worker announces nothing, so the others look this often for runs that it has let go of."""

TABLE = """
CREATE TABLE IF NOT EXISTS workcore_runs (
    id text PRIMARY KEY,  -- also the thread's
    lock serial,
    graph text NOT NULL,
    job jsonb NOT NULL,
    said jsonb NOT NULL DEFAULT '{}',  -- by the steering's number
    waits_beyond jsonb,  -- what had been said when an interrupt found nothing new
    cursor text,
    moved_at timestamptz NOT NULL DEFAULT now(),
    ending text,
    summary text NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS workcore_runs_open ON workcore_runs (graph) WHERE ending IS NULL
"""
RUNNABLE = "ending IS NULL AND said IS DISTINCT FROM waits_beyond"
TO_START_OR_STOP = f"""
SELECT id, graph, ending FROM workcore_runs
WHERE (graph = ANY(%s) AND {RUNNABLE}) OR (id = ANY(%s) AND ending = 'cancelled')
"""

Graph = CompiledStateGraph[Any, Any, Any, Any]

log = logging.getLogger(__name__)


async def serve(graphs: Mapping[str, StateGraph[Any, Any, Any, Any]], database: str) -> None:
    """Run these graphs, by name, until cancelled or the database is lost. Workers may be many."""
    async with (
        AsyncPostgresSaver.from_conn_string(database) as saver,
        await AsyncConnection.connect(database, autocommit=True) as table,
        await AsyncConnection.connect(database, autocommit=True) as listener,
        asyncio.TaskGroup() as group,
    ):
        await saver.setup()
        await table.execute(TABLE)
        await listener.execute("LISTEN workcore_runs")
        compiled = {name: graph.compile(saver) for name, graph in graphs.items()}
        running: dict[str, asyncio.Task[None]] = {}
        while True:
            running = {id: task for id, task in running.items() if not task.done()}
            async for id, name, ending in await table.execute(
                TO_START_OR_STOP, [list(graphs), list(running)]
            ):
                if id not in running:
                    running[id] = group.create_task(_Run(id, compiled[name], table).claim())
                elif ending:
                    running.pop(id).cancel()
            async for _ in listener.notifies(timeout=SWEEP_SECONDS, stop_after=1):
                pass


class _Run:
    def __init__(self, id: str, graph: Graph, table: AsyncConnection[Any]) -> None:
        self._id, self._graph, self._table = id, graph, table
        self._config: RunnableConfig = {"configurable": {"thread_id": id}}

    async def claim(self) -> None:
        """The lock ends with this worker's connection, however the worker ends."""
        if not await self._read("pg_try_advisory_lock(tableoid::int, lock)"):
            return
        try:
            if await self._read(RUNNABLE):
                await self._drive()
        except Exception as error:
            # If it is the database that failed, so does this write, and the run is left for the next worker.
            log.exception("run %s failed", self._id)
            await self._end(False, f"{type(error).__name__}: {error}")
        finally:
            await self._read("pg_advisory_unlock(tableoid::int, lock)")

    async def _drive(self) -> None:
        is_new = (await self._graph.aget_state(self._config)).created_at is None
        given: Any = {"job": await self._read("job")} if is_new else None
        # Run with no input, a node that waits at its second interrupt would take the first answer again.
        if await self._read("waits_beyond IS NULL"):
            await self._run(given)
        while True:
            state = await self._graph.aget_state(self._config)
            if not state.interrupts:
                passed = state.values.get("passed")
                summary = (
                    "it gave no verdict; set `passed`" if passed is None else state.values.get("summary", "")
                )
                return await self._end(passed is True, summary)
            said = await self._read("said")
            number = min((n for n in map(int, said) if n > state.values.get("heard", 0)), default=None)
            if number is None:
                cursor = f"interrupted until `say`: {state.interrupts[0].value}"
                return await self._write("cursor = %s, waits_beyond = %s", clean(cursor), Jsonb(said))
            await self._write("waits_beyond = %s", None)
            await self._run(Command(resume=said[str(number)], update={"heard": number}))

    async def _run(self, given: Any) -> None:
        steps = self._graph.astream(given, self._config, stream_mode="checkpoints", durability="sync")
        async for step in steps:
            await self._write("cursor = %s", f"at {', '.join(step['next'])}")

    async def _end(self, passed: bool, summary: object) -> None:
        await self._write(
            "ending = %s, summary = %s", "completed" if passed else "failed", clean(str(summary))
        )

    async def _read(self, expression: str) -> Any:
        cursor = await self._table.execute(
            f"SELECT {expression} FROM workcore_runs WHERE id = %s", [self._id]
        )
        return (await cursor.fetchone() or [None])[0]

    async def _write(self, changes: str, *values: object) -> None:
        statement = f"UPDATE workcore_runs SET {changes}, moved_at = now() WHERE id = %s AND ending IS NULL"
        await self._table.execute(statement, [*values, self._id])
