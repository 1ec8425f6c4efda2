"""The slice."""

from workcore.runtime.alembic.first_tables import create_slice

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_slice("capability")
