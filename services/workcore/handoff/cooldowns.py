"""Which profiles are rate-limited, for every Work of a space."""

from datetime import datetime

from workcore.contracts.base import digest
from workcore.contracts.config import Profile
from workcore.contracts.envelope import Event
from workcore.contracts.events import Data, ProfileCooled
from workcore.runtime.decider import Draft, State


class Cooldown(Draft):
    since: datetime
    until: datetime


class Cooldowns(State):
    accounts: dict[str, Cooldown] = {}


def account_of(name: str, profile: Profile) -> str:
    """Profiles of different projects share a quota when they are the same in all that could choose one."""
    return digest(name, profile.harness, profile.command, profile.model, profile.env, profile.native)[:24]


def decide(cooldowns: Cooldowns, event: Event[Data], now: datetime, _: None) -> None:
    cooled = event.data
    assert isinstance(cooled, ProfileCooled)
    known = cooldowns.accounts.get(cooled.account)
    if known is None or known.since < event.time:
        cooldowns.accounts[cooled.account] = Cooldown(since=event.time, until=cooled.until)
        cooldowns.edition += 1
    cooldowns.accounts = {account: each for account, each in cooldowns.accounts.items() if each.until > now}
