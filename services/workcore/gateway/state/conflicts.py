"""Where two sources disagree."""

import re
from collections.abc import Iterator

from workcore.contracts.queries import Reply
from workcore.contracts.workstate import Conflict, Launch, WorkState

_SAYS_THEY_PASS = re.compile(
    r"\b(tests?|checks?|suite|ci|lint\w*|build)\b[^.;\n]*\b(pass\w*|green|succe\w+)", re.I
)
_DENIES = re.compile(r"\b(not|no longer|fail\w*|except|should|would)\b|n't", re.I)


def in_the_ledger(work: WorkState, writers: list[str]) -> Iterator[Conflict]:
    for attempt in work.attempts:
        sentences = re.split(r"[.;\n]", attempt.claim.summary) if attempt.claim else []
        if any(_SAYS_THEY_PASS.search(each) and not _DENIES.search(each) for each in sentences):
            for check in work.checks:
                if check.outcome == "failed" and check.tree == attempt.tree:
                    said = f"{attempt.profile} said in attempt {attempt.id} that the tests pass"
                    yield Conflict(kind="claim", text=f"{said}, but check {check.name} failed on that tree.")

    first_change = min((each.step for each in work.attempts if each.role in writers), default=0)
    reviews = [
        each for each in work.attempts if each.role not in (*writers, "plan") and each.step > first_change
    ]
    latest: dict[str, Launch] = {
        **{f"Check {check.name}": check for check in work.checks if check.outcome},
        **{f"The {review.role}": review for review in reviews if review.outcome},
    }
    for who, judge in latest.items():
        if judge.outcome == "passed" and work.checkpoint and judge.tree != work.checkpoint.tree:
            yield Conflict(kind="stale", text=f"{who} passed an older tree, and does not count for this one.")
        elif judge.outcome == "failed" and work.status == "completed":
            yield Conflict(kind="claim", text=f"{who} failed, but the flow passed the Work.")


def with_git(work: WorkState, delivered: str | None, audit: Reply) -> Iterator[Conflict]:
    if delivered and audit.branch_tip is None:
        yield Conflict(kind="branch", text=f"The branch {work.branch} is gone; it was at {delivered[:12]}.")
    elif delivered and audit.branch_tip and audit.branch_tip != delivered:
        moved = f"The branch {work.branch} was moved from {delivered[:12]} to {audit.branch_tip[:12]}"
        yield Conflict(kind="branch", text=f"{moved}; the checks and the review do not count for that.")
    yield from (Conflict(kind="artifact", text=text) for text in audit.damaged)
