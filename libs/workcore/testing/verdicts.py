"""The closing block that Workcore asks of an agent, as the scripted agent and model write it."""

import json
from collections.abc import Sequence
from typing import Literal, TypedDict, Unpack

from pydantic import JsonValue

Word = Literal["pass", "fail", "needs_input"]


class Details(TypedDict, total=False):
    decisions: Sequence[JsonValue]
    open_questions: Sequence[JsonValue]
    findings: Sequence[JsonValue]


def verdict_block(verdict: Word, summary: str, **details: Unpack[Details]) -> str:
    block = json.dumps({"verdict": verdict, "summary": summary, **details}, ensure_ascii=False)
    return f"\n```json\n{block}\n```\n"
