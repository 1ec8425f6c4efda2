"""The fenced `json` block that an agent ends its turn with."""

import json
import re
from typing import Annotated, Literal

from pydantic import BeforeValidator

from workcore.adapters.runner.acp.ending import Mask
from workcore.contracts.base import Model, Text, shorten
from workcore.contracts.evidence import Claim, Todo

REMINDER = (
    "Your last message did not end with a valid verdict. If the task is unfinished, finish it first. "
    "Then end with one fenced `json` block that holds an object with the keys `verdict` (one of `pass`, "
    "`fail`, `needs_input`), `summary`, `decisions`, `open_questions` and `findings`."
)

# A fence on a line that starts with `>` is a quotation.
_OPENING = re.compile(r"^(?![ \t]*>)[^\n`]*`{3,}[ \t]*(?:json)?\s{0,200}(?=\{)", re.MULTILINE | re.IGNORECASE)

MAX_ITEMS = 50
ITEM_BYTES = 1000
SUMMARY_BYTES = 4000


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_as_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return "" if value is None else str(value)


def _as_items(value: object) -> list[str]:
    return [text for each in (value if isinstance(value, list) else [value]) if (text := _as_text(each))]


Items = Annotated[list[Text], BeforeValidator(_as_items)]


class Verdict(Model):
    verdict: Annotated[
        Literal["pass", "fail", "needs_input"], BeforeValidator(lambda word: str(word).strip().lower())
    ]
    summary: Annotated[Text, BeforeValidator(_as_text)] = ""
    decisions: Items = []
    open_questions: Items = []
    findings: Items = []


def find_verdict(reply: str) -> Verdict | None:
    """Only the last block that names a verdict counts: if it is broken, no earlier one stands in."""
    end = len(reply)
    for start in reversed([opening.end() for opening in _OPENING.finditer(reply)]):
        if re.search(r"""[{,\s]["']?verdict["']?\s*:""", reply[start:end]):
            try:
                return Verdict.model_validate(json.JSONDecoder(strict=False).raw_decode(reply, start)[0])
            except (ValueError, RecursionError):
                return None
        end = start
    return None


def claim_of(verdict: Verdict | None, plan: list[Todo], mask: Mask = str) -> Claim:
    def fitted(items: list[str]) -> list[str]:
        more = [f"({len(items) - MAX_ITEMS} more in the report)"] if len(items) > MAX_ITEMS else []
        return [shorten(mask(each), ITEM_BYTES) for each in items[:MAX_ITEMS]] + more

    todo = [Todo(text=shorten(mask(each.text), ITEM_BYTES), done=each.done) for each in plan[:MAX_ITEMS]]
    if verdict is None:
        return Claim(todo=todo)
    return Claim(
        verdict=verdict.verdict,
        summary=shorten(mask(verdict.summary), SUMMARY_BYTES),
        decisions=fitted(verdict.decisions),
        open_questions=fitted(verdict.open_questions),
        findings=len(verdict.findings),
        todo=todo,
    )
