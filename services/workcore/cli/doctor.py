"""`workcore doctor`, and the offer that any command makes when it lacks a program."""

import asyncio
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from workcore.cli.exits import BadInput, Code
from workcore.cli.options import AsJson
from workcore.cli.settings import read_settings
from workcore.cli.terminal import err, grid, line, out, print_json
from workcore.contracts.config_rules import unknown
from workcore.embedded.errors import InstallFailed, MissingPrograms
from workcore.embedded.install.catalog import BASE, catalog, with_dependencies
from workcore.embedded.install.plan import plan
from workcore.embedded.install.survey import Finding, examine, look
from workcore.providers.tools import Tools


def doctor(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Harnesses or programs, besides the essential ones."),
    ] = None,
    install: Annotated[bool, typer.Option("--install", help="Install those that are missing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the programs that Workcore needs, or install them."""
    for name in names or ():
        if name not in catalog():
            raise BadInput(unknown("program", name, catalog()))
    tools = Tools(read_settings().tools_folder.resolve())
    needed = [each.name for each in with_dependencies([*BASE, *(names or ())])]
    if install:
        _install(needed, tools, ask=_has_terminal() and not yes)
    shown = [each for each in catalog().values() if each.name in needed or not (install or names)]
    findings = asyncio.run(examine(shown, tools))
    ready = all(each.state == "ok" for each in findings if each.name in needed)
    if as_json:
        print_json({"ready": ready, "programs": findings})
    else:
        _show(findings, needed)
    if not ready:
        raise typer.Exit(Code.BLOCKED)


def offer(names: Sequence[str]) -> None:
    """Returns once the programs are installed. Raises `MissingPrograms` with no terminal, or on a no."""
    if not _has_terminal():
        raise MissingPrograms(names)
    _install(names, Tools(read_settings().tools_folder.resolve()), ask=True)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _install(names: Sequence[str], tools: Tools, *, ask: bool) -> None:
    missing = [each for each in with_dependencies(names) if look(each, tools).state != "ok"]
    if not missing:
        return
    steps = plan(missing, tools)
    err.tell(f"To install {', '.join(each.name for each in missing)}, Workcore will:", style="bold")
    for step in steps:
        err.tell(f"  {step.description}")
    if ask and not typer.confirm("Go on?", default=True, err=True):
        raise MissingPrograms([each.name for each in missing])
    try:
        for step in steps:
            step.take()
    except OSError as error:
        raise InstallFailed(f"Could not install into {tools.folder}: {error}.") from error
    for each in missing:
        if look(each, tools).state != "ok":
            raise InstallFailed(
                f"The package that was installed has no {each.program} fit for {each.purpose}. "
                "Install a newer one from its makers, or from conda-forge, and put it on PATH."
            )


def _show(findings: Sequence[Finding], needed: Sequence[str]) -> None:
    table = grid("PROGRAM", "STATE", "VERSION", "FOR")
    for each in findings:
        color = "green" if each.state == "ok" else "red" if each.name in needed else "yellow"
        table.add_row(each.name, line((each.state, color)), each.version, catalog()[each.name].purpose)
    out.print(table)
    for each in findings:
        if each.state == "broken":
            out.heading(f"{each.name} does not work here")
            out.tell(f"  {each.problem}")
            out.tell(f"  To mend it: {each.remedy}")
    lacking = [each.name for each in findings if each.state not in ("ok", "broken")]
    if urgent := [name for name in lacking if name in needed]:
        out.line()
        out.commands([(f"workcore doctor --install {' '.join(urgent)}", "install what is needed")])
    elif lacking:
        out.line()
        out.commands([("workcore doctor --install NAME", "add a harness or another optional program")])
