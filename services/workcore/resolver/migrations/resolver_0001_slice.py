"""The slice, and the view of each space's configuration."""

from alembic import op

from workcore.runtime.alembic.first_tables import create_slice

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_slice("resolver")
    op.execute("""
        CREATE VIEW spaces AS SELECT key, space, version, body FROM states WHERE key LIKE 'space:%';

        GRANT USAGE ON SCHEMA resolver TO workcore_gateway;
        GRANT SELECT ON spaces TO workcore_gateway;
    """)
