"""Slack's own markup, read as Markdown and written from a report."""

import html
import re

from workcore.adapters.trackers.hosted import BREAK
from workcore.providers.tracker import Report

_LIMIT = 3900
"""Slack refuses an edit of over 4,000 characters, and splits a longer new message."""


def markdown(text: str) -> str:
    linked = re.sub(r"<([^<>|]+)(?:\|([^<>]*))?>", lambda found: _link(*found.groups("")), text)
    # Slack's fences share a line with their code.
    fenced = re.sub(r"(?s)\n?```\n?(.*?)\n?```\n?", r"\n```\n\1\n```\n", linked)
    return fenced.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _link(target: str, label: str) -> str:
    match target[0]:
        case "@":
            return target
        case "#":
            return f"#{label or target[1:]}"
        case "!":
            return label or f"@{target[1:]}"
    # Slack makes a link of what only looks like one, such as `setup.py`.
    if label and target.partition(":")[2].removeprefix("//") == label:
        return label
    return f"[{label}]({target})" if label and label != target else target


def of_report(report: Report, me: str) -> str:
    """Every mention, of a person or of a whole channel, starts with `<`, which is escaped."""
    head = f"*{_cut(_line(report.headline), 300)}*"
    link = report.pull_request and f"Pull request: <{_escaped(report.pull_request)}>"
    # Slack keeps a message that starts with a slash for its own commands.
    hint = _cut(_line(report.hint), 600).replace("/workcore ", f"<@{me}> ")
    tail = "\n".join(filter(None, (link, hint)))
    items = _cut("\n".join(f"• {_line(item)}" for item in report.items), 1500)
    room = _LIMIT - len(head) - len(items) - len(tail)
    quote = _cut(_escaped(report.quote.strip()).replace("``", f"`{BREAK}`{BREAK}"), room)
    return "\n".join(filter(None, (head, items, quote and f"```\n{quote}\n```", tail)))


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _line(text: str) -> str:
    return _escaped(" ".join(text.split())).replace("``", f"`{BREAK}`{BREAK}")


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else re.sub(r"&\w*$", "", text[: max(limit - 1, 0)]) + "…"
