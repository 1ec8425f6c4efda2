"""What the Alembic revisions of all slices share."""
