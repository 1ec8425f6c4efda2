"""A container of Podman or Docker, which adds limits on memory and CPU."""

import csv
import io
import os
import secrets
import shlex
import signal
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from workcore.adapters.runner.sandboxes.handover import exports, hand_over
from workcore.adapters.runner.sandboxes.layout import SYSTEM, lay_out, within
from workcore.adapters.runner.sandboxes.ports import bridge, short_folder
from workcore.adapters.runner.sandboxes.probe import try_promises
from workcore.adapters.runner.sandboxes.processes import Running, supervised
from workcore.adapters.runner.sandboxes.report import OPEN_NETWORK, Claims, ask, report, version_in
from workcore.adapters.runner.sandboxes.toolchains import program_paths
from workcore.contracts.capabilities import Can, Provider
from workcore.providers.sandbox import Confined, Confinement, SandboxError
from workcore.providers.tools import Tools

HOST_IMAGE = "localhost/workcore-host"
"""An empty image, into which the host's system folders are mounted. It is the default, and what is probed."""

_INSTALL = "workcore doctor --install podman"
_NO_CGROUPS = "give the engine control groups: run it as root, or on cgroup v2 with delegation"
_CLAIMS = Claims(
    name="container",
    tested="~=4.3.0",
    offers=[
        *(Can.WRITE_CONFINED, Can.READ_CONFINED, Can.PROCESSES_CONTAINED),
        *(Can.NETWORK_NONE, Can.NETWORK_OPEN, Can.NETWORK_PORTS, Can.MEMORY_LIMIT, Can.CPU_LIMIT),
    ],
    repair=f"repair the engine, so that it can run a container; or `{_INSTALL}`",
    remedies={
        Can.MEMORY_LIMIT: _NO_CGROUPS,
        Can.CPU_LIMIT: _NO_CGROUPS,
        Can.NETWORK_PORTS: "workcore doctor --install socat",
    },
    bypasses={Can.NETWORK_OPEN: [OPEN_NETWORK]},
)


class Container:
    name = "container"

    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    async def probe(self) -> Provider:
        ports = self._tools.find("socat") is not None
        return await report(
            _CLAIMS,
            self._version,
            lambda: try_promises(self, "none", ports=ports, limits=True),
            lambda: try_promises(self, "open"),
        )

    @asynccontextmanager
    async def start(
        self, argv: Sequence[str], confinement: Confinement, *, terminal: int | None = None
    ) -> AsyncIterator[Confined]:
        engine, image = self._engine(), confinement.image
        if confinement.network not in ("none", "open"):
            raise SandboxError("A container cannot limit the network to hosts.", "set `sandbox: srt`")
        ports = confinement.ports if confinement.network == "none" else ()
        socat = Path("socat") if image else self._tools.find("socat")
        async with AsyncExitStack() as stack:
            folder = Path(stack.enter_context(short_folder())).resolve()
            bridged = await stack.enter_async_context(bridge(ports, socat))
            own = [folder, *bridged.read, *(program_paths(socat) if socat and ports and not image else ())]
            script = [
                "image_path=$PATH; unset HOME HOSTNAME container",
                *exports(confinement.env),
                # An image's own programs come first.
                'export PATH="$image_path:$PATH"' if image else "",
                # The shell stays as the first process, to reap orphans.
                f"(exec {shlex.join([*bridged.prefix, *argv])}); exit $?",
            ]
            name = f"workcore-{secrets.token_hex(8)}"
            command = [
                *(str(engine), "run", "--rm", "--name", name, "-i" if terminal is None else "-it"),
                *_flags(engine, confinement),
                *_mounts(engine, replace(confinement, read=[*confinement.read, *own])),
                *("--entrypoint", "/bin/sh", "--", image or HOST_IMAGE),
                *("-c", stack.enter_context(hand_over(folder / "program", script))),
            ]
            remove = [str(engine), "rm", "--force", *(["--time=0"] if engine.name == "podman" else []), name]
            env = self._tools.environ
            async with supervised(command, env=env, terminal=terminal, finally_run=remove) as process:
                try:
                    yield Running(process)
                finally:
                    if process.returncode == -signal.SIGKILL:
                        # The supervisor itself was killed, before it could remove anything.
                        with suppress(SandboxError):
                            await ask(remove, env)

    def _engine(self) -> Path:
        if sys.platform != "linux":
            raise SandboxError("The container sandbox needs a Linux runner.", "set `sandbox: srt`")
        if engine := self._tools.find("podman") or self._tools.find("docker"):
            return engine
        raise SandboxError("Neither Podman nor Docker is installed.", _INSTALL)

    async def _version(self) -> str:
        engine = self._engine()
        if not await ask([engine, "images", "--quiet", HOST_IMAGE], self._tools.environ):
            raise SandboxError(
                f"{engine.name} does not have the empty image {HOST_IMAGE}.",
                f"tar -cT /dev/null | {engine.name} import - {HOST_IMAGE}",
            )
        return version_in(await ask([engine, "--version"], self._tools.environ))


def _flags(engine: Path, confinement: Confinement) -> Iterator[str]:
    yield from ("--network", "host" if confinement.network == "open" else "none")
    yield from ("--user", f"{os.getuid()}:{os.getgid()}", "--workdir", str(confinement.cwd))
    yield from ("--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable")
    # An engine's log would keep the agent's output on disk, unmasked.
    yield from ("--read-only", "--log-driver=none")
    if engine.name == "podman":
        yield from ("--http-proxy=false", "--read-only-tmpfs=false")
        if os.getuid() != 0:
            yield "--userns=keep-id"
    if confinement.memory_mb:
        yield from (f"--memory={confinement.memory_mb}m", f"--memory-swap={confinement.memory_mb}m")
    if confinement.cpus:
        yield f"--cpus={confinement.cpus}"


def _mounts(engine: Path, confinement: Confinement) -> Iterator[str]:
    layout = lay_out(confinement)
    rules = dict(layout.rules)
    # An engine cannot make links, so what a link leads to is mounted in its place, with the rules below it.
    for link in layout.links:
        real = link.resolve()
        if layout.access(real) != "hide":
            rules[link] = layout.access(real)
        below = (path for path in layout.rules if real in path.parents)
        rules |= {link / path.relative_to(real): layout.rules[path] for path in below}
    # Podman would fill an empty folder with what it covers.
    empty = "rw,exec,mode=1777" + (",notmpcopyup" if engine.name == "podman" else "")
    for folder in {Path("/tmp"), Path("/var/tmp")} - rules.keys():
        yield from ("--tmpfs", f"{folder}:{empty}")
    granted = [path.resolve() for path in (confinement.cwd, *confinement.write)]
    for path, access in rules.items():
        images_own = confinement.image and within(path, SYSTEM) and not within(path, granted)
        if images_own or path == Path("/sys"):
            continue
        if access == "hide" and path.is_dir():
            yield from ("--tmpfs", f"{path}:{empty}")
        else:
            source = os.devnull if access == "hide" else path.resolve()
            fields = ["type=bind", f"source={source}", f"target={path}"]
            yield from ("--mount", _csv(fields if access == "write" else [*fields, "readonly"]))


def _csv(fields: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()
