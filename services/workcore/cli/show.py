"""`workcore show`: the Effective Work State, a handoff, or the frozen configuration."""

import json
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer
from rich.table import Column

from workcore.cli import phrases, siblings, story
from workcore.cli.exits import BadInput
from workcore.cli.gateway import Gateway
from workcore.cli.options import AsJson, Follow, Generation, WorkKey
from workcore.cli.outcome import next_steps, tell_needs, tell_reason, tell_result
from workcore.cli.terminal import Part, grid, line, out, print_json
from workcore.client import Refused
from workcore.contracts.base import clean, shorten
from workcore.contracts.workstate import Attempt, Check, Launch, WorkState

OBJECTIVE_BYTES = 600


def show(
    key: WorkKey,
    follow: Follow = False,
    handoff: Annotated[
        bool, typer.Option("--handoff", help="The record that an agent started from.")
    ] = False,
    attempt: Annotated[
        str | None, typer.Option(metavar="N", help="Whose handoff; by default the latest attempt's.")
    ] = None,
    config: Annotated[bool, typer.Option("--config", help="Each value in force, with its layer.")] = False,
    generation: Generation = None,
    as_json: AsJson = False,
) -> None:
    """Show where a Work stands, or compare a group of siblings."""
    handoff = handoff or attempt is not None
    if sum((follow, handoff, config, generation is not None)) > 1:
        raise BadInput("--follow, --handoff, --config and --generation each show another thing; give one")
    gateway = Gateway()
    if handoff:
        _show_handoff(gateway, key, attempt and clean(attempt), as_json=as_json)
    elif config:
        _show_config(gateway, key, as_json=as_json)
    else:
        _show_state(gateway, key, generation, follow=follow, as_json=as_json)


def _show_state(gateway: Gateway, key: str, generation: int | None, *, follow: bool, as_json: bool) -> None:
    found: WorkState | list[WorkState]
    try:
        found = gateway.ask(lambda client: client.work(key, generation=generation, audit=not follow))
    except Refused as refusal:
        if refusal.status != 404 or generation or not (found := siblings.members(gateway, key, audit=True)):
            raise
    if follow:
        from workcore.cli import following

        if isinstance(found, list):
            following.follow_group_to_exit(gateway, [work.key for work in found], as_json=as_json)
        else:
            following.follow_to_exit(gateway, found.key, as_json=as_json)
    elif as_json:
        print_json(found)
    elif isinstance(found, list):
        siblings.tell_comparison(out, found)
    else:
        _tell(found)


def _show_handoff(gateway: Gateway, key: str, attempt: str | None, *, as_json: bool) -> None:
    view = gateway.ask(lambda client: client.handoff(key, attempt))
    if as_json:
        print_json(view.record)
    else:
        out.tell(view.markdown.rstrip())


def _show_config(gateway: Gateway, key: str, *, as_json: bool) -> None:
    from workcore.contracts.layering import settings

    values = settings(gateway.ask(lambda client: client.resolution(key)))
    if as_json:
        print_json([setting._asdict() for setting in values])
        return
    table = grid("SETTING", Column("LAYER", no_wrap=True), "VALUE")
    for path, value, layer in values:
        if layer != "system" or value not in (None, []):
            shown = shorten(json.dumps(value, ensure_ascii=False), 200 if out.is_terminal else 100_000)
            table.add_row(path, layer, shown, style="dim" if layer == "system" else "")
    out.print(table)


def _tell(work: WorkState) -> None:
    out.tell((work.key, "bold"), "  ", phrases.status(work))
    tell_reason(out, work)
    out.line()
    _section("", _basics(work))
    if launches := work.launches:
        out.heading("Facts")
        table = grid("ID", "STEP", Column("OUTCOME", no_wrap=True), "TIME", "COST", "", indent=2)
        for launch in launches:
            spent = phrases.cost(launch.usage) if isinstance(launch, Attempt) else ""
            running = launch.outcome is None and launch.started_at
            took = phrases.duration(phrases.since(running) if running else launch.seconds)
            table.add_row(launch.id, story.label(launch), story.outcome(launch), took, spent, _mark(launch))
        out.print(table)
    _section("Observed", _observations(work))
    _section("Claims, in the agents' own words", _claims(work))
    _section("People", _people(work))
    _section("Conflicts", [(each.kind, (each.text, "yellow")) for each in work.conflicts])
    _section("Degradations", [("-", (each, "yellow")) for each in work.degradations])
    _section("Sources, by authority", _sources(work))
    if work.branch or work.checkpoint:
        out.line()
        tell_result(out, work)
    tell_needs(out, work)
    out.line()
    out.commands(next_steps(work))


def _section(title: str, rows: Iterable[tuple[str, Part]]) -> None:
    table = grid(Column(style="dim", no_wrap=True), "", indent=2)
    for name, value in rows:
        table.add_row(name, line(value))
    if table.rows and title:
        out.heading(title)
    if table.rows:
        out.print(table)


def _basics(work: WorkState) -> Iterator[tuple[str, Part]]:
    yield "Objective", shorten(work.objective.text, OBJECTIVE_BYTES)
    yield from (("Done when", criterion) for criterion in work.objective.acceptance)
    if work.objective.url:
        yield "From", work.objective.url
    generation = f", generation {work.generation}" if work.generation > 1 else ""
    group = f", group {work.group}" if work.group else ""
    yield "Project", f"{work.project}{generation}{group}"
    yield "Flow", f"{work.flow}: {', '.join(work.steps)}" if work.steps else work.flow
    if work.opened_at:
        verb = "took" if work.finished else "open for"
        yield (
            "Started",
            f"{phrases.clock(work.opened_at)} by {work.requested_by}, {verb} {phrases.elapsed(work)}",
        )
    if work.until:
        yield "Waits until", phrases.clock(work.until)
    if work.base:
        yield "Commits", f"{work.base[:12]}..{(work.head or work.base)[:12]}"
    if work.attempts:
        yield "Spent", phrases.spending(work)


def _mark(launch: Launch) -> str:
    if isinstance(launch, Check) and launch.exit_code:
        return f"exit {launch.exit_code}"
    return "edited" if launch.changed else ""


def _observations(work: WorkState) -> Iterator[tuple[str, Part]]:
    for launch in work.launches:
        by_verdict = isinstance(launch, Attempt) and launch.claim and launch.claim.verdict
        if launch.reason and launch.outcome != "passed" and not by_verdict:
            yield launch.id, launch.reason
        if launch.denied_hosts:
            yield launch.id, f"The sandbox denied {', '.join(launch.denied_hosts)}."
        if launch.late:
            yield launch.id, f"Its work came in after it was given up, and is kept as {launch.late.ref}."
    if work.checkpoint and (change := work.checkpoint.change).paths:
        more = change.files - len(change.paths)
        yield "changed", ", ".join(change.paths) + (f" and {more:,} more" if more > 0 else "")


def _claims(work: WorkState) -> Iterator[tuple[str, Part]]:
    for attempt in work.attempts:
        if (claim := attempt.claim) is None:
            continue
        said = [
            claim.summary.strip(),
            *(f"Decided: {each}" for each in claim.decisions),
            *(f"Open: {each}" for each in claim.open_questions),
            *(f"Not done: {each.text}" for each in claim.todo if not each.done),
            f"{phrases.count(claim.findings, 'finding')}." if claim.findings else "",
        ]
        if any(said):
            yield f"{attempt.id} {attempt.role}", "\n".join(filter(None, said))


def _people(work: WorkState) -> Iterator[tuple[str, Part]]:
    yield from ((note.by, note.text) for note in work.messages)
    for approval in work.approvals:
        if approval.state != "pending":
            yield approval.by or "nobody", f"{approval.state}: {approval.action.title}"


def _sources(work: WorkState) -> Iterator[tuple[str, Part]]:
    for source in work.sources:
        parts = [source.source, phrases.clock(source.time) if source.time else "", source.note]
        if source.time or source.note:
            yield source.part, (", ".join(filter(None, parts)), "dim")
