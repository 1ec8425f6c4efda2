"""What this runner offers, and the heartbeat that says so."""

import asyncio
import logging
import platform
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from workcore.adapters.runner.journal import Journal
from workcore.contracts.capabilities import Can, Offer, Provider
from workcore.contracts.envelope import Address, Event, new_event
from workcore.contracts.events import Data, RunnerReported, RunnerSurveyed
from workcore.providers.registry import installed
from workcore.providers.sandbox import Sandbox
from workcore.providers.tools import Tools
from workcore.providers.workspace import Workspaces
from workcore.runtime.host import Host

_PROGRAMS = {
    "bubblewrap": ("bwrap", "socat"),
    "srt": ("srt", "node", "bwrap", "socat", "rg"),
    "container": ("docker", "podman"),
    "external": (),
}
"""The sandboxes in order of preference, each with the programs whose coming or going changes its probe."""

log = logging.getLogger(__name__)


class Presence:
    def __init__(self, host: Host, workspaces: Workspaces, journal: Journal) -> None:
        self._settings, self._bus, self._workspaces = host.settings, host.bus, workspaces
        self.tools = Tools(host.settings.tools_folder)
        self.sandboxes = _sandboxes(self.tools)
        self.probed: dict[str, Provider] = {}
        self.busy: Callable[[], int] = int
        self.draining = False
        self._boot = uuid.uuid4().hex
        self._journal = journal
        self._revisions: Iterator[int] = iter(())
        self._host: list[Provider] = []
        self._programs: dict[str | None, list[Path | None]] = {}
        self._probing = asyncio.Lock()

    async def probe(self) -> bool:
        """Probe what was not probed with the programs that are installed now. Says whether there was any."""
        async with self._probing:
            wanted = {name: _PROGRAMS.get(name, (name,)) for name in self.sandboxes} | {
                None: ("git", "git-lfs")
            }
            found = await asyncio.to_thread(
                lambda: {name: [*map(self.tools.find, programs)] for name, programs in wanted.items()}
            )
            changed = [name for name in found if found[name] != self._programs.get(name)]
            await asyncio.gather(*(self._probe(name) if name else self._probe_host() for name in changed))
            self._programs = found
            return bool(changed)

    def doubt(self, wanted: set[str | None]) -> None:
        """A remedy may have been applied, so probe again what is wanted and broken. None is the default."""
        broken = {
            name for name in self.probed.keys() - {"external"} if not self.can(name, Can.WRITE_CONFINED)
        }
        defaults = self.probed.keys() & {"bubblewrap", "srt"}
        for name in broken & (wanted | defaults if None in wanted and defaults <= broken else wanted):
            self._programs.pop(name, None)

    def can(self, sandbox: str, name: Can) -> bool:
        found = self.probed[sandbox].capabilities
        return any(each.name == name and each.support != "unsupported" for each in found)

    async def report(self) -> None:
        settings, revision = self._settings, await self._revision()
        sandboxes = [self.probed[name] for name in self.sandboxes]
        await self._publish(
            RunnerReported(
                runner=settings.runner,
                boot=self._boot,
                revision=revision,
                offer=Offer(
                    sandboxes=sandboxes, host=self._host, labels=settings.labels, journal=self._journal.id
                ),
                slots=settings.slots,
                busy=self.busy(),
                draining=self.draining,
                interval=settings.heartbeat_seconds,
            )
        )

    async def tell(self, findings: dict[str, Provider], asked: Event[Data] | None = None) -> None:
        revision = await self._revision()
        surveyed = RunnerSurveyed(
            runner=self._settings.runner, boot=self._boot, revision=revision, findings=findings
        )
        await self._publish(surveyed, asked)

    async def _revision(self) -> int:
        while (revision := next(self._revisions, None)) is None:
            self._revisions = await self._journal.reserve_revisions()
        return revision

    async def _publish(self, data: RunnerReported | RunnerSurveyed, cause: Event[Data] | None = None) -> None:
        about = cause or Address(space=self._settings.space)
        key = f"{data.boot}/{data.revision}"
        await self._bus.publish(
            new_event(
                data, about, service=f"runner/{data.runner}", key=key, cause=cause.id if cause else None
            )
        )

    async def _probe(self, name: str) -> None:
        try:
            self.probed[name] = await self.sandboxes[name].probe()
        except Exception:
            log.exception("the probe of the %s sandbox failed, so it offers nothing", name)
            self.probed[name] = Provider(name=name)

    async def _probe_host(self) -> None:
        machine = Provider(name="host", version=f"{platform.system()} {platform.machine()}")
        self._host = [await asyncio.to_thread(self._workspaces.probe), machine]


def _sandboxes(tools: Tools) -> dict[str, Sandbox]:
    points, loaded = installed("sandboxes"), {}
    for name in dict.fromkeys(each for each in (*_PROGRAMS, *sorted(points)) if each in points):
        try:
            loaded[name] = points[name].load()(tools)
        except Exception:
            log.exception("the %s sandbox cannot be loaded", name)
    return loaded
