"""The `workcore` program: which commands there are, and how it ends when one of them cannot go on."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

# Each command is a function of this package, as `module:function`. Only the one that runs is imported.
COMMANDS = {
    "Get started": {
        "demo": "demo.command:demo",
        "init": "onboarding:init",
        "login": "onboarding:login",
        "check": "check:check",
        "doctor": "doctor:doctor",
    },
    "Work": {
        "run": "run:run",
        "ls": "listing:ls",
        "show": "show:show",
        "why": "why:why",
        "diff": "output:diff",
        "logs": "output:logs",
        "events": "events:events",
        "stats": "stats:stats",
        "ui": "ui:ui",
    },
    "Steer": {
        "say": "steer:say",
        "handoff": "steer:handoff",
        "approve": "steer:approve",
        "deny": "steer:deny",
        "pause": "steer:pause",
        "resume": "steer:resume",
        "open": "shell:open_shell",
        "retry": "steer:retry",
        "pick": "steer:pick",
        "cancel": "steer:cancel",
    },
    "Connect": {
        "mcp": "mcp:mcp",
        "acp": "acp:acp",
    },
    "Operate": {
        "up": "operate:up",
        "down": "operate:down",
        "status": "operate:status",
        "gc": "gc:gc",
        "apply": "configure:apply",
        "export": "configure:export",
        "token": "tokens:token",
        "dead-letters": "dead_letters:dead_letters",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "credentials": "credentials:credentials",
        "serve": "serve:serve",
        "migrate": "serve:migrate",
    },
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"workcore {version('workcore')}")
        raise typer.Exit


def _workcore(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """One objective, any mix of coding agents, a reviewed branch. Start with `workcore demo`."""


def application(wanted: str | None = None) -> typer.Typer:
    """With only the wanted command; if there is no such command, with all, for help and suggestions."""
    app = typer.Typer(
        callback=_workcore,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    every = [(panel, name, place) for panel, places in COMMANDS.items() for name, place in places.items()]
    for panel, name, place in [each for each in every if each[1] == wanted] or every:
        module, _, function = place.partition(":")
        command = getattr(import_module(f"workcore.cli.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app


def _load_quickly(wanted: str | None) -> typer.Typer:
    """A short command spends nearly all its time on imports, which leave no garbage worth looking for."""
    gc.disable()
    # httpx imports a command line of its own if it can, with Click and Pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    app = application(wanted)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = _load_quickly(next(iter(sys.argv[1:]), None))
    from workcore.cli.exits import explaining_errors

    with explaining_errors():
        app(prog_name="workcore")
