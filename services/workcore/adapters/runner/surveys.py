"""Looking at what a project wants to launch, and saying so again whenever the finding changes."""

import asyncio
import logging
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from workcore.adapters.runner.acp.handshake import handshake
from workcore.adapters.runner.folders import Folders, made
from workcore.adapters.runner.harnesses.catalog import harness_of
from workcore.adapters.runner.presence import Presence
from workcore.adapters.runner.sandboxes.defaults import confine
from workcore.adapters.runner.secrets import references
from workcore.contracts.base import digest
from workcore.contracts.capabilities import Can, Capability, Provider, Subject
from workcore.contracts.config import Command, Profile, Secret
from workcore.contracts.envelope import Event
from workcore.contracts.events import Data
from workcore.providers.harness import Surroundings, Unlaunchable
from workcore.providers.masking import Masker
from workcore.providers.sandbox import SandboxError
from workcore.providers.secrets import SecretUnavailable, reveal
from workcore.providers.tools import Tools
from workcore.runtime.host import Environments

REMEMBERED_SUBJECTS = 200
FINDINGS_PER_EVENT = 50

_TOLD_BY_HANDSHAKE = {Can.RESUME, Can.IMAGES, Can.MCP_HTTP}

log = logging.getLogger(__name__)


class Surveyor:
    def __init__(self, presence: Presence, folders: Folders, environments: Environments) -> None:
        self._presence, self._folders, self._environments = presence, folders, environments
        self._told: dict[str, tuple[Subject, Provider]] = {}
        self._greeted: dict[str, Provider] = {}

    def surroundings(self, project: str, profile_name: str) -> Surroundings:
        environ, tools = self._environments.of(project), self._presence.tools
        return Surroundings(
            profile_name=profile_name,
            tools=Tools(tools.folder, environ) if "PATH" in environ else tools,
            environ=environ,
            login=self._folders.login(project, profile_name),
        )

    async def answer(self, subjects: list[Subject], asked: Event[Data]) -> None:
        if await self._presence.probe():
            await self._presence.report()
        await self._tell(await self._look_at(subjects), asked)

    async def review(self, project: str | None = None) -> None:
        """Tell of the recent subjects whose findings have changed."""
        if await self._presence.probe():
            await self._presence.report()
        recent = [subject for subject, _ in self._told.values() if project in (None, subject.project)]
        found = await self._look_at(recent)
        changed = [each for each in found if self._told.get(each[0].id) != each]
        for start in range(0, len(changed), FINDINGS_PER_EVENT):
            await self._tell(changed[start : start + FINDINGS_PER_EVENT])

    async def look(self, subject: Subject) -> Provider:
        around = self.surroundings(subject.project, subject.name)
        found = await asyncio.to_thread(_inspect, subject, around)
        profile = subject.profile
        if profile and profile.command and not _TOLD_BY_HANDSHAKE.isdisjoint(subject.wanted):
            return await self._greet(profile, around, found)
        return found

    async def _look_at(self, subjects: list[Subject]) -> list[tuple[Subject, Provider]]:
        """As of one moment's environment: a stale finding must never be told after a fresh one."""

        def environments() -> list[Mapping[str, str]]:
            return [self._environments.of(subject.project) for subject in subjects]

        while True:
            before = environments()
            found = await asyncio.gather(*map(self.look, subjects))
            if all(old is new for old, new in zip(before, environments(), strict=True)):
                return list(zip(subjects, found, strict=True))

    async def _tell(
        self, found: Iterable[tuple[Subject, Provider]], asked: Event[Data] | None = None
    ) -> None:
        news = {subject.id: (subject, finding) for subject, finding in found}
        earlier = {key: each for key, each in self._told.items() if key not in news}
        self._told = dict([*(earlier | news).items()][-REMEMBERED_SUBJECTS:])
        try:
            await self._presence.tell({key: finding for key, (_, finding) in news.items()}, asked)
        except BaseException:
            # No real finding equals this one, so the next review tells them again.
            self._told |= {key: (subject, Provider(name="")) for key, (subject, _) in news.items()}
            raise

    async def _greet(self, profile: Profile, around: Surroundings, inspected: Provider) -> Provider:
        key = digest(profile, inspected, self._presence.probed)
        if key not in self._greeted:
            try:
                greeted = await self._handshake(profile, around, inspected)
            except (SandboxError, SecretUnavailable, Unlaunchable) as error:
                unknown = [
                    _lacking(name, f"the agent was not greeted: {error}") for name in _TOLD_BY_HANDSHAKE
                ]
                return _with(inspected, *sorted(unknown, key=lambda each: each.name))
            self._greeted = dict([*self._greeted.items(), (key, greeted)][-REMEMBERED_SUBJECTS:])
        return self._greeted[key]

    async def _handshake(self, profile: Profile, around: Surroundings, inspected: Provider) -> Provider:
        """In an empty folder, and without the network."""
        section = profile.sandbox.model_copy(update={"network": "none", "ports": []})
        offline = (
            name
            for name, probed in self._presence.probed.items()
            if any(each.name == Can.NETWORK_NONE and each.support == "exact" for each in probed.capabilities)
        )
        name = section.provider or min(offline, key=list(self._presence.sandboxes).index, default=None)
        if name not in self._presence.sandboxes:
            raise SandboxError("no sandbox works here; run `workcore doctor`")
        env = {
            variable: await asyncio.to_thread(reveal, each, around.environ)
            if isinstance(each, Secret)
            else each
            for variable, each in profile.env.items()
        }
        with tempfile.TemporaryDirectory(dir=made(self._folders.root / "greetings")) as scratch:
            confinement = confine(
                section,
                workspace=made(Path(scratch, "workspace")),
                access="read",
                home=made(Path(scratch, "home")),
                data=self._folders.data.resolve(),
                tools=around.tools,
                environ=around.environ,
                env=env,
            )
            async with self._presence.sandboxes[name].start(profile.command or (), confinement) as running:
                greeted = await handshake(running.process, inspected)
        return _masked(greeted, Masker(env[each] for each in env if isinstance(profile.env[each], Secret)))


def _inspect(subject: Subject, around: Surroundings) -> Provider:
    if subject.profile is None:
        return Provider(name="command", capabilities=[_secrets(subject.command, around.environ)])
    try:
        found = harness_of(subject.profile).inspect(subject.profile, around)
    except Exception as error:
        # One harness that cannot be inspected must not leave the whole survey unanswered.
        log.warning("%s cannot be inspected: %r", subject.name, error)
        found = _with(
            Provider(name=subject.profile.harness or "command"), _lacking(Can.INSTALLED, str(error))
        )
    return _with(found, _secrets(subject.profile, around.environ))


def _secrets(launchable: Profile | Command | None, environ: Mapping[str, str]) -> Capability:
    named = references(launchable) if launchable else []
    for reference in named:
        try:
            reveal(reference, environ)
        except SecretUnavailable as error:
            cause, _, remedy = str(error).partition("; ")
            return _lacking(Can.SECRETS, cause, remedy)
    evidence = f"resolved {', '.join(each.secret for each in named)}" if named else "it names none"
    return Capability(name=Can.SECRETS, support="exact", evidence=evidence)


def _lacking(name: Can, evidence: str, remedy: str = "") -> Capability:
    return Capability(name=name, support="unsupported", evidence=evidence, remedy=remedy)


def _with(provider: Provider, *capabilities: Capability) -> Provider:
    return provider.model_copy(update={"capabilities": [*provider.capabilities, *capabilities]})


def _masked(provider: Provider, masker: Masker) -> Provider:
    """An agent that dies in the greeting is quoted."""
    quoted = [
        each.model_copy(update={"evidence": masker.mask(each.evidence)}) for each in provider.capabilities
    ]
    return provider.model_copy(update={"capabilities": quoted})
