"""An issue as an objective."""

import re

from pydantic_core import to_json

from workcore.contracts.base import shorten
from workcore.contracts.resolution import MAX_OBJECTIVE_BYTES, Objective
from workcore.contracts.signals import Issue, Remark

MAX_REMARKS_BYTES = 30_000
MAX_CRITERIA = 30

_HIDDEN = re.compile(r"(^ *```.*?^ *```|`[^`\n]*`)|<!--.*?(?:-->|\Z)", re.S | re.M)
_HEADING = re.compile(r"(?:#+ *|\*\*)?(?:acceptance criteria|definition of done|done when)[:* ]*", re.I)
_ITEM = re.compile(r" *(?:[-*+]|\d+[.)]) +(\[[ xX]\] +)?(\S.*)")


def objective_of(issue: Issue) -> Objective | None:
    """None if it is too long."""
    if len(to_json([issue.title, issue.body])) > MAX_OBJECTIVE_BYTES:
        return None
    # Whoever vouches for an issue has read it as a page, where an HTML comment does not show.
    body = _HIDDEN.sub(lambda found: found[1] or "", issue.body.replace("\r\n", "\n")).strip()
    criteria = [shorten(each, 500) for each in _criteria(body.split("\n"))[:MAX_CRITERIA]]
    return Objective(text=f"{issue.title.strip()}\n\n{body}".strip(), acceptance=criteria, url=issue.url)


def _criteria(lines: list[str]) -> list[str]:
    """The list under a heading that announces them; without one, the tasks that are still open."""
    start = next((index for index, line in enumerate(lines) if _HEADING.fullmatch(line.strip())), None)
    if start is None:
        return [item[2] for item in map(_ITEM.fullmatch, lines) if item and (item[1] or "").startswith("[ ]")]
    found = []
    for line in lines[start + 1 :]:
        if item := _ITEM.fullmatch(line):
            found.append(item[2])
        elif line.startswith("#") or (found and line[:1].strip()):
            break
    return found


def fitting(remarks: list[Remark]) -> list[Remark]:
    """The latest that there is room for. Strangers cannot crowd out those with write access."""
    kept, room = set(), MAX_REMARKS_BYTES
    newest_first = remarks[::-1]
    for remark in sorted(newest_first, key=lambda each: each.by.vouched is None):
        if (size := len(to_json(remark))) <= room:
            kept.add(remark.id)
            room -= size
    return [remark for remark in remarks if remark.id in kept]
