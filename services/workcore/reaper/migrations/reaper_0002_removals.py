"""The view of what is to be removed, for `gc`."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE VIEW holdings AS
            SELECT space, key, wake_at, body::json -> 'finalizers' AS finalizers,
                   (body::json ->> 'forget_at')::timestamptz AS forget_at
            FROM states WHERE key LIKE 'work:%' AND wake_at IS NOT NULL;

        GRANT USAGE ON SCHEMA reaper TO workcore_gateway;
        GRANT SELECT ON holdings TO workcore_gateway;
    """)
