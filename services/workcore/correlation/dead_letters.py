"""Keeps, byte for byte, the messages that a consumer could never handle."""

from urllib.parse import unquote

from nats.aio.msg import Msg
from sqlalchemy import Column, LargeBinary, MetaData, Table, Text, Uuid, func
from sqlalchemy.dialects.postgresql import insert

from workcore.contracts.base import clean
from workcore.contracts.envelope import stable_id
from workcore.runtime.ledger import Ledger
from workcore.runtime.tables import Key, Time

dead_letters = Table(
    "dead_letters",
    MetaData(),
    Column("id", Uuid(as_uuid=False), primary_key=True),
    Column("space", Key),
    Column("consumer", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("at", Time, nullable=False, server_default=func.now()),
)


async def keep(ledger: Ledger, batch: list[Msg]) -> None:
    rows = [_row(message) for message in batch]
    await ledger.rows(insert(dead_letters).values(rows).on_conflict_do_nothing().returning(dead_letters.c.id))


def _row(message: Msg) -> dict[str, object]:
    headers = message.headers or {}
    consumer = message.subject.removeprefix("workcore.dead.")
    subject, reason = (clean(unquote(headers.get(name, ""))) for name in ("Subject", "Reason"))
    tokens = subject.split(".")
    return {
        "id": stable_id(consumer, subject, message.data),
        "space": tokens[4] if tokens[1:2] == ["events"] and len(tokens) == 6 else None,
        "consumer": consumer,
        "subject": subject,
        "reason": reason,
        "body": message.data,
    }
