"""What a scripted model can answer, in terms that fit every harness.

A tool call keeps the harness's turn going, and a text ends it.
"""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Unpack

from pydantic import JsonValue

from workcore.testing.verdicts import Details, Word, verdict_block


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Write:
    path: str
    content: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Mcp:
    server: str
    tool: str
    arguments: Mapping[str, JsonValue]


@dataclass(frozen=True)
class Failure:
    kind: Literal["rate_limit", "usage_limit", "unauthorized", "server_error", "bad_request"]
    status: int
    message: str
    resets_at: int = 0

    @property
    def seconds_left(self) -> int:
        return max(1, self.resets_at - int(time.time()))


@dataclass(frozen=True)
class Hang:
    then: Say | Write | Shell | Mcp | Failure
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


Reply = Say | Write | Shell | Mcp | Failure | Hang


def say(text: str) -> Say:
    return Say(text)


def verdict(verdict: Word = "pass", summary: str = "", **details: Unpack[Details]) -> Say:
    return Say(verdict_block(verdict, summary, **details))


def write(path: str, content: str) -> Write:
    """Create or replace a file of the workspace. Codex's patches always end it with a newline."""
    return Write(path, content)


def shell(command: str) -> Shell:
    return Shell(command)


def mcp(server: str, tool: str, **arguments: JsonValue) -> Mcp:
    return Mcp(server, tool, arguments)


def hang(then: Say | Write | Shell | Mcp | Failure | None = None) -> Hang:
    """Set `.reached`, and hold that one request until `.released` is set or the server stops."""
    return Hang(then or Say("Released."))


def rate_limit() -> Failure:
    """A passing 429, which harnesses retry."""
    return Failure("rate_limit", 429, "Rate limit exceeded (scripted)")


def usage_limit(resets_at: float | None = None) -> Failure:
    """A quota that is spent until `resets_at`, in seconds since the epoch: by default for an hour."""
    return Failure(
        "usage_limit", 429, "The usage limit has been reached", int(resets_at or time.time() + 3600)
    )


def unauthorized() -> Failure:
    return Failure("unauthorized", 401, "Invalid API key (scripted)")


def server_error() -> Failure:
    return Failure("server_error", 500, "Internal server error (scripted)")
