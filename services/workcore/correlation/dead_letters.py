"""Keeps, byte for byte, the messages that a consumer could never handle, until they are replayed."""

from urllib.parse import unquote

from nats.aio.msg import Msg
from sqlalchemy import Column, LargeBinary, MetaData, Table, Text, Uuid, delete, func
from sqlalchemy.dialects.postgresql import insert

from workcore.contracts.base import clean
from workcore.contracts.envelope import stable_id
from workcore.runtime import topology
from workcore.runtime.bus import Bus
from workcore.runtime.ledger import Ledger
from workcore.runtime.letters import Letter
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


async def keep(ledger: Ledger, default_space: str, batch: list[Msg]) -> None:
    rows = [_row(message, default_space) for message in batch]
    await ledger.rows(insert(dead_letters).values(rows).on_conflict_do_nothing().returning(dead_letters.c.id))


async def settle(ledger: Ledger, bus: Bus, order: Msg) -> bytes:
    """Replay or discard one letter. Gives why not, or nothing."""
    taken = delete(dead_letters).where(dead_letters.c.id == order.data.decode()).returning(dead_letters)
    # Until the commit, a letter that fails again waits to be kept anew, and a crash leaves this one.
    async with ledger.engine.execution_options(isolation_level="READ COMMITTED").connect() as connection:
        letter = (await connection.execute(taken)).first()
        if letter and order.subject == topology.settling("replay"):
            if refusal := _unfit_for_replay(letter.consumer):
                return refusal.encode()
            # Without a message id, or JetStream would take it for the original.
            await bus.post([Letter(letter.subject, "", letter.body)])
        await connection.commit()
    return b""


def _unfit_for_replay(consumer: str) -> str | None:
    """Only what a service took from the stream may go back into it in the services' name."""
    if consumer == "intake":
        return "This never was a valid request; have its bot send it again, and discard this one."
    if consumer.startswith("runner-"):
        return "A runner wrote this letter itself; upgrade that runner, `retry` the Work, and discard this."
    return None


def _space(consumer: str, subject: str, default: str) -> str | None:
    match subject.split("."):
        case ["workcore", "events", _, _, space, party]:
            own = topology.runner_consumer(space, party.removeprefix("to-"))
            return None if consumer.startswith("runner-") and consumer != own else space
        case ["workcore", "intake", _, *named] if consumer == "intake":
            return named[0] if named else default
    return None


def _row(message: Msg, default_space: str) -> dict[str, object]:
    headers = message.headers or {}
    consumer = message.subject.removeprefix("workcore.dead.")
    subject, reason = (clean(unquote(headers.get(name, ""))) for name in ("Subject", "Reason"))
    return {
        "id": stable_id(consumer, subject, message.data),
        "space": _space(consumer, subject, default_space),
        "consumer": consumer,
        "subject": subject,
        "reason": reason,
        "body": message.data,
    }
