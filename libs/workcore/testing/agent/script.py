"""Scripts for the scripted agent, and the profile that runs one.

    profile(
        turn(write("total.py", FIXED), verdict("pass"), prompt_has="rounds down"),
        turn(write("total.py", HALF_DONE), rate_limit()),
    )

Each prompt plays the first turn whose conditions all hold. Paths are relative to the workspace, or start
with `~` for the agent's home; it keeps no state anywhere else.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict, Unpack

from pydantic import JsonValue

from workcore.contracts.config import ToolKind
from workcore.testing.verdicts import Details, Word, verdict_block

PROGRAM = Path(__file__).resolve().with_name("program.py")


class Action(NamedTuple):
    name: str
    arguments: Mapping[str, object]


class Conditions(TypedDict, total=False):
    prompt_has: str
    prompt_lacks: str
    file_exists: str
    file_missing: str
    file_has: tuple[str, str]
    """A path, and a text in that file."""
    resumed: bool
    """Whether the session was loaded rather than new."""
    nth: int
    """Which prompt this is, from 1, over all sessions of this home."""


class Turn(TypedDict):
    when: Conditions
    actions: Sequence[Action]


class Options(TypedDict, total=False):
    resumable: bool
    """Whether it offers `session/load`. It does by default."""
    forgetful: bool
    """It offers `session/load`, but never finds the session."""
    modes: Sequence[str]
    """The first is in force after each `session/new` and `session/load`, as is the first of `models`."""
    models: Sequence[str]


def turn(*actions: Action, **when: Unpack[Conditions]) -> Turn:
    return Turn(when=when, actions=actions)


def script(*turns: Turn, **options: Unpack[Options]) -> str:
    """The JSON that the program takes, as its argument or in a file."""
    defaults = Options(resumable=True, forgetful=False, modes=[], models=[])
    return json.dumps({"turns": turns, **defaults, **options})


def command(*turns: Turn, **options: Unpack[Options]) -> list[str]:
    return [str(Path(sys.executable).resolve()), "-I", "-S", str(PROGRAM), script(*turns, **options)]


def readable() -> list[str]:
    """The folders of the interpreter and the program, which may lie in a home that the sandbox hides."""
    folders = (Path(sys.base_prefix).resolve(), Path(sys.executable).resolve().parent, PROGRAM.parent)
    return [str(each) for each in folders if not any(other in each.parents for other in folders)]


def profile(*turns: Turn, **options: Unpack[Options]) -> dict[str, JsonValue]:
    """An entry for `profiles:` in `workcore.yaml`."""
    return {"command": [*command(*turns, **options)], "sandbox": {"read": [*readable()], "network": "none"}}


def _action(name: str, /, **arguments: object) -> Action:
    return Action(name, arguments)


def say(text: str) -> Action:
    return _action("say", text=text)


def echo(what: Literal["prompt", "history", "environment", "settings"] = "prompt") -> Action:
    """Say the prompt, all prompts of the session, the environment, or the mode and model in force."""
    return _action("echo", what=what)


def flood(size: int, *, chunks: int = 1) -> Action:
    """Say `size` bytes of filler, `chunks` times."""
    return _action("flood", size=size, chunks=chunks)


def write(path: str, content: str) -> Action:
    """A failure to write, append or delete is said, and the turn goes on."""
    return _action("edit", verb="Write", path=path, content=content)


def append(path: str, content: str) -> Action:
    return _action("edit", verb="Append to", path=path, content=content)


def delete(path: str) -> Action:
    return _action("edit", verb="Delete", path=path)


def shell(command: str) -> Action:
    """Run to the end, and say what it printed."""
    return _action("shell", command=command)


def linger(command: str = "sleep 600") -> Action:
    """Leave a grandchild running in a session of its own, as a forgotten dev server would."""
    return _action("linger", command=command)


def mcp(server: str, tool: str, **arguments: JsonValue) -> Action:
    """Call a tool of a stdio MCP server that the session was given, and say its answer."""
    return _action("mcp", server=server, tool=tool, arguments=arguments)


def plan(*, done: Sequence[str] = (), todo: Sequence[str] = ()) -> Action:
    steps = [(text, "completed") for text in done] + [(text, "pending") for text in todo]
    entries = [{"content": text, "status": status, "priority": "medium"} for text, status in steps]
    return _action("plan", entries=entries)


def ask(
    kind: ToolKind,
    title: str,
    *,
    allowed: Sequence[Action] = (),
    denied: Sequence[Action] = (),
    **raw_input: JsonValue,
) -> Action:
    """Ask permission for a tool call, do what the answer leads to, and go on."""
    return _action("ask", kind=kind, title=title, raw=raw_input, allowed=allowed, denied=denied)


def sleep(seconds: float) -> Action:
    return _action("sleep", seconds=seconds)


def hang(*, deaf: bool = False) -> Action:
    """Stay silent until cancelled; if `deaf`, until killed."""
    return _action("freeze") if deaf else _action("sleep", seconds=None)


def wait_for(path: str) -> Action:
    """Stay silent until the file exists."""
    return _action("wait_for", path=path)


def usage(input_tokens: int, output_tokens: int, *, cached: int = 0, usd: float | None = None) -> Action:
    """Tokens come with the turn's result. Cost is sent at once, as the session's running total."""
    tokens = {"inputTokens": input_tokens, "outputTokens": output_tokens, "cachedReadTokens": cached}
    return _action("usage", tokens=tokens, usd=usd)


def verdict(verdict: Word = "pass", summary: str = "", **details: Unpack[Details]) -> Action:
    """Say the closing block that Workcore asks for. A turn without one simply ends."""
    return say(verdict_block(verdict, summary, **details))


def stop(reason: Literal["max_tokens", "max_turn_requests", "refusal", "cancelled"]) -> Action:
    """End with this reason instead of `end_turn`."""
    return _action("stop", reason=reason)


def error(code: int, message: str, data: Mapping[str, JsonValue] | None = None) -> Action:
    """End the turn here, with a JSON-RPC error."""
    return _action("error", code=code, message=message, data=data)


def rate_limit(resets_at: float | None = None) -> Action:
    """`resets_at` is in seconds since the epoch."""
    reset = {} if resets_at is None else {"resetsAt": resets_at}
    return error(-32603, "The usage limit has been reached (scripted)", {"errorKind": "rate_limit", **reset})


def auth_error() -> Action:
    return error(-32000, "Authentication required (scripted)")


def server_error() -> Action:
    return error(-32603, "The model's server failed (scripted)", {"errorKind": "server_error"})


def crash(code: int = 1, stderr: str = "The agent crashed (scripted)") -> Action:
    return _action("crash", code=code, stderr=stderr)
