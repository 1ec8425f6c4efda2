"""Who may say and hear what on NATS, as the `accounts` of a server's configuration.

Permissions alone would not do: NATS never checks a message's reply subject, so whoever may ask anything
could have the answer published anywhere. So each login that may publish has an account of its own, where
nothing exists except the subjects that cross over, and where all answers to it stay.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from workcore.contracts.envelope import ALL_EVENTS
from workcore.runtime import topology

SERVICES = "workcore"
"""The login, and the account, of everything that decides."""


@dataclass(frozen=True)
class Login:
    user: str
    says: Sequence[str] = ()
    hears: Sequence[str] = ()
    answers: Sequence[str] = ()


def bot(name: str, space: str | None = None) -> Login:
    if space is None:
        return Login(name, says=[f"workcore.intake.{name}"])
    return Login(f"{name}-{space}", says=[f"workcore.intake.{name}.{space}"])


def analytics(space: str | None = None) -> Login:
    if space is None:
        return Login("analytics", hears=[ALL_EVENTS])
    return Login(f"analytics-{space}", hears=[f"workcore.events.*.*.{space}.*"])


def runner(space: str, name: str) -> Login:
    """It has no JetStream API: whoever may create a consumer chooses where its messages go."""
    consumer = topology.runner_consumer(space, name)
    says = [
        f"workcore.events.*.*.{space}.by-{name}",
        f"$JS.ACK.{topology.STREAM}.{topology.runner_durable(space, name).name}.>",
        topology.enrolment_of(space, name),
        topology.dead_letters_of(consumer),
    ]
    return Login(consumer, says, [f"workcore.deliver.{consumer}.>"], [topology.questions_for(space, name)])


def accounts(logins: Sequence[Login], password_of: Callable[[str], str]) -> JsonValue:
    """Raises ValueError if two logins would have one name."""
    users = [SERVICES, *(login.user for login in logins)]
    if twice := [user for user in users if users.count(user) > 1]:
        raise ValueError(f"two NATS logins would be named {twice[0]}; rename one")

    speakers = [login for login in logins if login.says]
    # Listeners stay beside the services: what came in from one account is not passed on to a third.
    listeners = [_user(each, password_of(each.user), [], each.hears) for each in logins if not each.says]
    services: JsonValue = {
        "jetstream": "enabled",
        "users": [{"user": SERVICES, "password": password_of(SERVICES)}, *listeners],
        "exports": [
            {kind: subject, "accounts": [login.user]}
            for login in speakers
            for kind, subject in _crossings(login)
        ],
        "imports": [_import("service", each, login.user) for login in speakers for each in login.answers],
    }
    return {SERVICES: services} | {login.user: _account(login, password_of(login.user)) for login in speakers}


def _user(login: Login, password: str, publish: Sequence[str], subscribe: Sequence[str]) -> JsonValue:
    permissions: JsonValue = {
        "publish": {"allow": [*publish]} if publish else {"deny": [">"]},
        "subscribe": {"allow": [*subscribe]},
    }
    return {"user": login.user, "password": password, "permissions": permissions}


def _account(login: Login, password: str) -> JsonValue:
    # The account confines it. Permissions add that it is told so, where it would otherwise wait in silence.
    # `_R_` stands for the inbox of whoever asked from another account.
    publish = [*login.says, *(["_R_.>"] if login.answers else [])]
    return {
        "users": [_user(login, password, publish, ["_INBOX.>", "workcore.>"])],
        "exports": [{"service": subject, "accounts": [SERVICES]} for subject in login.answers],
        "imports": [_import(kind, subject, SERVICES) for kind, subject in _crossings(login)],
    }


def _crossings(login: Login) -> list[tuple[str, str]]:
    return [*(("service", each) for each in login.says), *(("stream", each) for each in login.hears)]


def _import(kind: str, subject: str, account: str) -> JsonValue:
    return {kind: {"account": account, "subject": subject}}
