"""One slice, one writer; and the migrations make the tables that the code expects."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine, text
from sqlalchemy.exc import ProgrammingError

from workcore.correlation.dead_letters import dead_letters
from workcore.runtime import tables
from workcore.runtime.database import driver_url, engine_for
from workcore.runtime.host import KERNEL


@pytest.mark.parametrize("service", KERNEL)
async def test_a_service_can_neither_touch_another_slice_nor_rewrite_its_own_past(database_url, service):
    others = [each for each in KERNEL if each != service]
    forbidden = [
        *(f"SELECT FROM {other}.states" for other in others),
        *(f"UPDATE {other}.states SET body = ''" for other in others),
        *(f"INSERT INTO {other}.decisions DEFAULT VALUES" for other in others),
        *(f"UPDATE {table} SET key = ''" for table in ("decisions", "causes")),
        *(f"{verb} {table}" for verb in ("DELETE FROM", "TRUNCATE") for table in ("decisions", "causes")),
    ]
    engine = engine_for(service, database_url)
    try:
        async with engine.connect() as connection:
            await connection.execute(text("UPDATE states SET body = ''"))
            for statement in forbidden:
                with pytest.raises(ProgrammingError, match="permission denied"):
                    await connection.execute(text(statement))
    finally:
        await engine.dispose()


@pytest.mark.parametrize(
    ("service", "metadata"),
    [*((each, tables.metadata) for each in KERNEL), ("correlation", dead_letters.metadata)],
)
def test_the_migrations_equal_the_tables(database_url, service, metadata):
    def is_compared(name, kind, _):
        """A slice may add tables and indexes of its own."""
        indexes = {index.name for table in metadata.tables.values() for index in table.indexes}
        return name in {"table": metadata.tables, "index": indexes}.get(kind, [name])

    options = {"options": f"-c search_path={service}"}
    with create_engine(
        driver_url(database_url), poolclass=NullPool, connect_args=options
    ).connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_compared})
        assert compare_metadata(context, metadata) == []
