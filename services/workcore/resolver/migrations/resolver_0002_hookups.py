"""The view of each space's connections."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE VIEW hookups AS SELECT key, space, body FROM states WHERE key = 'hookups:' || space;
        CREATE INDEX states_hookups ON states (space) WHERE key = 'hookups:' || space;

        GRANT SELECT ON hookups TO workcore_gateway;
    """)
