"""A space's applied configuration, and who may do what in it."""

from datetime import datetime
from typing import get_args

from workcore.contracts.config import Config, WrittenConfig, as_written
from workcore.contracts.config_rules import problems
from workcore.contracts.envelope import Event
from workcore.contracts.events import ConfigAccepted, ConfigApplied, Data, WorkRejected
from workcore.contracts.identity import Actor, MemberRole
from workcore.resolver.layers import MAX_PROBLEMS_TOLD, merged
from workcore.runtime.decider import Decisions, Draft, State

RANKS = get_args(MemberRole)


class Applied(Draft):
    config: WrittenConfig = Config()
    at: datetime | None = None


class Space(State):
    own: Applied = Applied()
    projects: dict[str, Applied] = {}

    def allows(self, actor: Actor, needed: MemberRole, project: str | None) -> bool:
        """A role counts whether the edge vouched for it, or the space or the project lists it."""
        layers = [self.own, *([self.projects[project]] if project in self.projects else [])]
        members = {name: member for layer in layers for name, member in layer.config.members.items()}
        roles = [each.role for name, each in members.items() if actor.name in (name, *each.identities)]
        return any(RANKS.index(role) >= RANKS.index(needed) for role in [*roles, actor.vouched] if role)


def decide(space: Space, event: Event[Data], now: datetime, _: None) -> Decisions:
    offer = event.data
    assert isinstance(offer, ConfigApplied)
    # Configuration holds commands, so only an admin of the whole space may change any of it.
    if not space.allows(offer.actor, "admin", None):
        reason = f"{offer.actor.name} is not an admin of this space; ask one to apply the configuration."
        yield WorkRejected(actor=offer.actor, code="forbidden", reason=reason)
        return
    if wrong := _problems(space, offer):
        yield WorkRejected(actor=offer.actor, code="invalid", reason="\n".join(wrong[:MAX_PROBLEMS_TOLD]))
        return

    current = space.projects.setdefault(offer.project, Applied()) if offer.project else space.own
    is_latest = current.at is None or current.at <= event.time
    changed = is_latest and (current.at is None or as_written(current.config) != as_written(offer.config))
    if is_latest:
        current.config, current.at = offer.config, event.time
    space.edition += changed
    whose = f"project {offer.project}" if offer.project else "the space"
    reason = f"{offer.actor.name} applied {'a new' if changed else 'the same'} configuration to {whose}."
    yield ConfigAccepted(project=offer.project, changed=changed, reason=reason)


def _problems(space: Space, offer: ConfigApplied) -> list[str]:
    if offer.project:
        return [str(problem) for problem in problems(merged(space.own.config, offer.config))]
    return [str(problem) for problem in problems(offer.config)] or [
        f"project {name} would break: {problem}"
        for name, project in space.projects.items()
        for problem in problems(merged(offer.config, project.config))
    ]
