"""Which one trigger takes a signal."""

from collections.abc import Iterable

from workcore.contracts.config import Filter, Trigger
from workcore.contracts.connections import fires, like
from workcore.contracts.events.signals import Signalled


class Unmatched(Exception):
    """Says why no trigger takes it."""


def chosen(triggers: Iterable[Trigger], heard: Signalled) -> Trigger:
    fired = [each for each in triggers if each.connection == heard.connection and fires(each, heard.signal)]
    if not fired or heard.snapshot is None:
        raise Unmatched(f"no trigger from {heard.connection} matches")
    labels, title = heard.snapshot.labels, heard.snapshot.objective.title
    sender = heard.signal.sender.login if heard.signal.sender else ""
    objections = [_objection(each.when, labels, title, sender) for each in fired]
    passed = [trigger for trigger, objection in zip(fired, objections, strict=True) if objection is None]
    if not passed:
        raise Unmatched(f"the trigger's filter {objections[0]}")
    return max(passed, key=lambda trigger: trigger.priority)


def _objection(when: Filter, labels: list[str], title: str, sender: str) -> str | None:
    def has(pattern: str) -> bool:
        return any(like(label, pattern) for label in labels)

    if missing := [pattern for pattern in when.labels if not has(pattern)]:
        return f"wants the label {missing[0]}"
    if barred := [pattern for pattern in when.without if has(pattern)]:
        return f"rules out the label {barred[0]}"
    if when.title and not like(title, when.title):
        return f"wants a title like {when.title}"
    if when.senders and not any(like(sender, pattern) for pattern in when.senders):
        return "wants another sender"
    return None
