"""The handoff record. It is built from what Workcore kept, and needs nothing from the agent that left."""

from collections.abc import Sequence
from itertools import accumulate

from pydantic_core import to_json

from workcore.contracts.base import shorten
from workcore.contracts.events import AttemptEnded
from workcore.contracts.evidence import Change, Claim, Todo
from workcore.contracts.handoff import Handoff, Memory, Note, Omitted, Progress
from workcore.handoff.life import Life, Live

# With the fixed fields these keep a record under 8 KB, apart from what is never cut:
# the objective with people's messages, the plan, and the open findings.
BUDGETS = {"progress": 1100, "decisions": 1500, "open_questions": 1000}
TODO_BYTES = 600
PATHS_BYTES = 300
EVIDENCE_ENTRIES = 2
SUMMARY_BYTES = 300


def handoff(life: Life, role: str, attempt: str, reason: str) -> Handoff:
    assert life.about and life.about.workid
    checkpoint = life.checkpoint
    change = checkpoint.change if checkpoint else Change()
    next_action, done_when = _assignment(life, role)
    return Handoff(
        workid=life.about.workid,
        attempt=attempt,
        role=role,
        reason=_cut(reason, SUMMARY_BYTES),
        objective=life.work.objective,
        memory=current(life),
        base=checkpoint.base if checkpoint else None,
        head=checkpoint.commit if checkpoint else None,
        change=_brief(change),
        next_action=next_action,
        done_when=done_when,
    ).sealed()


def current(life: Life) -> Memory:
    return life.memory.model_copy(update={"findings": list(life.findings.values())})


def hear(life: Life, by: str, text: str) -> None:
    """Add a person's words, for the next launch."""
    said = Note(by=by, text=text, at=life.launches + 1)
    life.memory = life.memory.model_copy(update={"messages": [*life.memory.messages, said]})


def hear_all(life: Life) -> None:
    for said in life.unheard:
        if said.text:
            hear(life, said.actor.name, said.text)
    life.unheard = []


def remember(life: Life, live: Live, ended: AttemptEnded) -> None:
    memory, claim, at = life.memory, ended.claim or Claim(), life.launches
    who = f"{live.profile} as {live.name}" if live.kind == "agent" else f"{live.kind} {live.name}"
    summary = _cut(claim.summary, SUMMARY_BYTES)
    entry = Progress(
        attempt=live.id, at=at, who=who, outcome=ended.outcome, changed=ended.changed, summary=summary
    )
    by = f"{live.profile}, attempt {live.id}"
    questions = claim.open_questions or ([claim.summary] if ended.outcome == "needs_input" else [])
    artifacts = {each.type: each for each in ended.artifacts}

    if ended.outcome == "passed":
        # Findings from an earlier generation have no step of this one that would close them.
        closed = [
            live.name,
            *(name for name in life.findings if name.startswith("earlier ") and ended.changed),
        ]
        life.findings = {name: each for name, each in life.findings.items() if name not in closed}
    elif ended.outcome == "failed" and (
        found := artifacts.get("findings") or artifacts.get("log") or artifacts.get("report")
    ):
        life.findings[live.name] = found

    lists: dict[str, list[Note] | list[Progress]] = {
        "progress": [*memory.progress, entry],
        "decisions": _noted(memory.decisions, claim.decisions, by, at),
        "open_questions": _noted(memory.open_questions, questions, by, at),
    }
    kept = {name: _latest(entries, BUDGETS[name]) for name, entries in lists.items()}
    omitted = {name: getattr(memory.omitted, name) + len(lists[name]) - len(kept[name]) for name in lists}
    evidence = [each for each in ended.artifacts if each.type in ("report", "log")]
    life.memory = memory.model_copy(
        update={
            **kept,
            "omitted": Omitted(**omitted),
            "plan": artifacts.get("plan", memory.plan),
            "todo": [] if ended.outcome == "passed" else _todo(claim.todo) or memory.todo,
            "evidence": [*memory.evidence, *evidence][-EVIDENCE_ENTRIES:],
        }
    )


def bequest(life: Life) -> Memory:
    """For the next generation, whose launches are counted from the start again.

    At -1, all of this comes before the words that open that generation, which are at 0.
    """
    memory = current(life)
    names = ("messages", "progress", "decisions", "open_questions")
    return memory.model_copy(
        update={
            name: [each.model_copy(update={"at": -1}) for each in getattr(memory, name)] for name in names
        }
    )


def _assignment(life: Life, role: str) -> tuple[str, str]:
    interrupted = bool(life.why)
    if life.config.roles[role].access == "write":
        action = "Carry out the objective in the workspace" + (
            ", following the plan" if life.memory.plan else ""
        )
        if life.findings:
            action = "Resolve every open finding"
        if interrupted:
            action += (
                ". An earlier attempt was cut short: look at what it changed, keep what is right, and go on"
            )
        checks = (
            f", and the checks ({', '.join(life.config.checks)}) would pass" if life.config.checks else ""
        )
        return f"{action}.", shorten(f"The objective is met{checks}.", 200)
    if role == "plan":
        return (
            "Study the repository and write a plan.",
            "Another agent could carry it out without asking you.",
        )
    action = "Judge the change from base to head against the objective"
    again = ", and whether the open findings are resolved" if life.findings else ""
    return f"{action}{again}.", "You have passed it, or listed what must change as findings."


def _noted(notes: list[Note], texts: list[str], by: str, at: int) -> list[Note]:
    known = {note.text for note in notes}
    fresh = dict.fromkeys(_cut(text, 500) for text in texts if text)
    return [*notes, *(Note(by=by, text=text, at=at) for text in fresh if text not in known)]


def _latest(entries: Sequence[Note | Progress], budget: int) -> Sequence[Note | Progress]:
    sizes = accumulate(len(each.model_dump_json().encode()) for each in reversed(entries))
    return entries[len(entries) - sum(size <= budget for size in sizes) :]


def _cut(text: str, limit: int) -> str:
    """At most `limit` bytes as JSON, where one character can take six."""
    text = shorten(text, limit)
    while (excess := len(to_json(text)) - 2 - limit) > 0:
        text = shorten(text, len(text.encode()) - max(excess // 6, 4))
    return text


def _brief(change: Change) -> Change:
    """The count of files tells that paths are left out; flagged ones say so themselves."""
    flagged = _first([_cut(path, 120) for path in change.flagged], PATHS_BYTES)
    if unlisted := len(change.flagged) - len(flagged):
        flagged.append(f"… and at least {unlisted} more")
    return change.model_copy(update={"paths": _first(change.paths, PATHS_BYTES), "flagged": flagged})


def _first(texts: list[str], budget: int, overhead: int = 1) -> list[str]:
    sizes = accumulate(len(to_json(text)) + overhead for text in texts)
    return texts[: sum(size <= budget for size in sizes)]


def _todo(todo: list[Todo]) -> list[Todo]:
    """What is not done comes first when there is no room for all."""
    short = [Todo(text=_cut(each.text, 120), done=each.done) for each in todo]
    kept = _first([each.text for each in sorted(short, key=lambda each: each.done)], TODO_BYTES, 23)
    return [each for each in short if each.text in kept][: len(kept)]
