"""Reading the views that correlation exports."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Executable, Row, Text, cast, column, func, or_, select, table
from sqlalchemy.dialects.postgresql import JSON
from sqlalchemy.ext.asyncio import AsyncEngine

from workcore.contracts.base import clean
from workcore.contracts.envelope import Event, decode
from workcore.contracts.events import Data
from workcore.contracts.views import ENDINGS, Overview, WorkPage, WorkSummary

works = table(
    "works",
    column("key"),
    column("space"),
    column("open"),
    column("position"),
    column("summary", JSON),
    schema="correlation",
)
history = table("history", column("key"), column("event"), schema="correlation")
approvals = table("approvals", column("key"), column("work"), schema="correlation")
boards = table("boards", column("key"), column("overview"), schema="correlation")
dead_letters = table("dead_letters", column("space"), schema="correlation")


class Record(NamedTuple):
    summary: WorkSummary
    events: list[Event[Data]]
    """Of every generation, oldest first."""


class Views:
    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine

    async def summary(self, space: str, key: str) -> WorkSummary | None:
        rows = await self.rows(select(works.c.summary).where(works.c.key == f"work:{space}/{key}"))
        return WorkSummary.model_validate(rows[0].summary) if rows else None

    async def record(self, space: str, key: str) -> Record | None:
        # One statement, so that the summary and the events are of one moment.
        events = select(func.array_agg(history.c.event)).where(history.c.key == works.c.key).scalar_subquery()
        rows = await self.rows(select(works.c.summary, events).where(works.c.key == f"work:{space}/{key}"))
        if not rows:
            return None
        summary, bodies = rows[0]
        return Record(
            WorkSummary.model_validate(summary), sorted(map(decode, bodies), key=lambda each: each.time)
        )

    async def page(
        self, space: str, equal: dict[str, str | None], search: str | None, limit: int, cursor: str | None
    ) -> WorkPage:
        summary = works.c.summary
        query = select(summary, works.c.position).where(works.c.space == space, works.c.position.is_not(None))
        query = query.where(*(summary[name].astext == value for name, value in equal.items() if value))
        if equal.get("status") not in (None, *ENDINGS):
            query = query.where(works.c.open)
        if search:
            fields = (summary[name].astext for name in ("key", "title"))
            query = query.where(or_(*(field.icontains(search, autoescape=True) for field in fields)))
        if cursor:
            query = query.where(works.c.position < clean(bytes.fromhex(cursor).decode(errors="replace")))
        rows = await self.rows(query.order_by(works.c.position.desc()).limit(limit + 1))
        return WorkPage(
            works=[WorkSummary.model_validate(row.summary) for row in rows[:limit]],
            next=rows[limit - 1].position.encode().hex() if len(rows) > limit else None,
        )

    async def work_awaiting(self, space: str, approval: str) -> str | None:
        rows = await self.rows(
            select(approvals.c.work).where(approvals.c.key == f"approval:{space}/{approval}")
        )
        return rows[0].work if rows else None

    async def overview(self, space: str) -> Overview:
        board = await self.rows(select(cast(boards.c.overview, Text)).where(boards.c.key == f"board:{space}"))
        statuses = (
            select(works.c.summary["status"].astext.label("status"))
            .where(works.c.open, works.c.space == space)
            .subquery()
        )
        counts = await self.rows(select(statuses.c.status, func.count()).group_by(statuses.c.status))
        ours = or_(dead_letters.c.space == space, dead_letters.c.space.is_(None))
        [(dead,)] = await self.rows(select(func.count()).select_from(dead_letters).where(ours))
        overview = Overview.model_validate_json(board[0][0]) if board else Overview(space=space)
        unfinished = {status: count for status, count in counts if status not in ENDINGS}
        return overview.model_copy(update={"works": unfinished, "dead_letters": dead})

    async def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        async with self._engine.connect() as connection:
            return (await connection.execute(statement)).all()
