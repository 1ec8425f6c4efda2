"""A sandbox turns intents into one backend's flags. Entry-point group: `workcore.sandboxes`."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from workcore.contracts.capabilities import Provider

Network = Literal["none", "open"] | Sequence[str]


class SandboxError(Exception):
    """A program could not be started as asked. The message names the cause and the remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} To fix it: {remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy


@dataclass(frozen=True, kw_only=True)
class Confinement:
    """What a program may do. Of two rules for one path, the one for the deeper folder wins.

    It sees the system's folders and what `read` and `write` name; for one and the same path, `write` wins
    over `read`, and that over `hide`. A path that is missing, or lies behind a link in `cwd` or in a
    writable folder, grants nothing.
    """

    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    """The whole environment. It may hold secrets, so it never reaches an argument list or a file."""
    hide: Sequence[Path] = ()
    """Not even readable. A sandbox also hides the host's temp and run folders by itself."""
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    network: Network = "none"
    """Or the `host:port` pairs that can be reached."""
    ports: Sequence[int] = ()
    """Loopback ports of the host that answer at the same address inside."""
    memory_mb: int | None = None
    cpus: float | None = None
    image: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.env.items():
            # Sandboxes hand the environment on as NUL-separated text, or through a shell.
            if not (name.isascii() and name.isidentifier()) or "\0" in value:
                raise SandboxError(
                    f"{name!r} cannot be an environment variable: a name has only letters, digits and "
                    "underscores, and a value has no NUL character."
                )


class Confined(Protocol):
    """A running program. With a terminal, its three streams are None."""

    @property
    def process(self) -> asyncio.subprocess.Process: ...

    def denied_hosts(self) -> list[str]:
        """Each `host:port` that the program tried to reach and could not, where the sandbox can tell."""


class Sandbox(Protocol):
    """The entry point names a class that takes the runner's `Tools`."""

    name: str

    async def probe(self) -> Provider:
        """Try each promise and look from outside. A missing program is reported, with its remedy."""

    def start(
        self, argv: Sequence[str], confinement: Confinement, *, terminal: int | None = None
    ) -> AbstractAsyncContextManager[Confined]:
        """Run a program on pipes, or on the given pseudo-terminal.

        When the block is left, or the caller is killed, every process that it started ends.
        """
