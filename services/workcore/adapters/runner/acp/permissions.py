"""Answering an agent's requests for permission, by the role's intent."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import get_args

from pydantic import JsonValue

from workcore.adapters.runner.acp.ending import Mask
from workcore.adapters.runner.acp.messages import PermissionOption, ToolCall
from workcore.contracts.base import clean, digest, shorten
from workcore.contracts.config import Permission, ToolKind
from workcore.contracts.evidence import Action

DETAIL_BYTES = 16_000

_KINDS: dict[str, ToolKind] = {kind: kind for kind in get_args(ToolKind)}
_IDS = {"call_id", "callId", "toolCallId", "turn_id", "turnId", "threadId", "itemId", "sessionId"}
_COMMENTARY = {"description", "justification", "reason", "timeout"}
"""What a model words anew each time that it asks to run the same command."""


def action_of(call: ToolCall, mask: Mask = str) -> Action:
    """The same action has the same digest in any process, and no other action has it."""
    given = call.raw_input
    command = isinstance(given, dict) and call.kind == "execute" and "command" in given
    if isinstance(given, dict):
        volatile = _IDS | _COMMENTARY if command else _IDS
        given = {key: value for key, value in given.items() if key not in volatile}
    diffs: list[JsonValue] = [
        {key: each.get(key) for key in ("path", "oldText", "newText")}
        for each in call.content
        if each.get("type") == "diff"
    ]
    paths = sorted(str(each.get("path")) for each in call.locations)
    kind = _KINDS.get(call.kind, "other")
    substance = json.dumps([given, diffs, paths], sort_keys=True)
    detail = json.dumps(given or diffs, indent=1, ensure_ascii=False) if given or diffs else "\n".join(paths)
    return Action(
        kind=kind,
        title=shorten(mask(call.title or kind), 300),
        detail=shorten(mask(clean(detail)), DETAIL_BYTES),
        digest=digest(kind, "" if command else call.title, substance),
    )


def answer(options: list[PermissionOption], allowed: bool) -> JsonValue:
    """Never an "always": it would answer later questions, and harnesses save it in their settings."""
    wanted = "allow_once" if allowed else "reject_once"
    chosen = next((each.option_id for each in options if each.kind == wanted), None)
    if chosen is None:
        return {"outcome": {"outcome": "cancelled"}}
    return {"outcome": {"outcome": "selected", "optionId": chosen}}


class Gate:
    def __init__(
        self, intent: Mapping[ToolKind, Permission], ask: Callable[[Action], Awaitable[bool]]
    ) -> None:
        self._intent = {str(kind): permission for kind, permission in intent.items()}
        self._ask = ask
        self._refused: set[str] = set()

    def is_free(self, action: Action) -> bool:
        return self._intent.get(action.kind, "allow") == "allow"

    async def allows(self, action: Action) -> bool:
        """A yes counts once. A no stands for the attempt, so that an agent cannot nag."""
        intent = self._intent.get(action.kind, "allow")
        if intent != "ask" or action.digest in self._refused:
            return intent == "allow"
        if not (allowed := await self._ask(action)):
            self._refused.add(action.digest)
        return allowed
