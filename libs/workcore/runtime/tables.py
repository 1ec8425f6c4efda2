"""The tables of one service's slice. Each slice is a schema of its own, with these same tables."""

from sqlalchemy import BigInteger, Boolean, Column, DateTime, Index, MetaData, Table, Text, Uuid, text

Key = Text(collation="C")
Time = DateTime(timezone=True)

metadata = MetaData()

states = Table(
    "states",
    metadata,
    Column("key", Key, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("space", Key, nullable=False),
    Column("body", Text, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("wake_at", Time),
    Column("edition", BigInteger, nullable=False),
    Column("watches", Key),
    Column("watched_edition", BigInteger),
    Index("states_open", "key", postgresql_where=text("open")),
    Index("states_waking", "wake_at", postgresql_where=text("wake_at IS NOT NULL")),
    Index("states_watching", "watches", postgresql_where=text("watches IS NOT NULL")),
)

causes = Table(
    "causes",
    metadata,
    Column("id", Uuid(as_uuid=False), primary_key=True),
    Column("key", Key, nullable=False),
    Column("decisions", Text, nullable=False),  # Their ids, in order, separated by spaces.
    Column("event", Text),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Uuid(as_uuid=False), primary_key=True),
    Column("key", Key, nullable=False),
    Column("route", Text, nullable=False),
    Column("event", Text, nullable=False),  # The CloudEvent, with its reason and its `causationid`.
    Column("at", Time, nullable=False),
    Index("decisions_key", "key"),
    Index("decisions_at", "at"),
)

streams = Table(
    "streams",
    metadata,
    Column("epoch", Text, primary_key=True),  # Each JetStream stream that this slice has published to.
)
