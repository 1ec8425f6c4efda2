"""What the presets share. A preset states its facts, and says how it is configured."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, get_args

from pydantic import JsonValue

from workcore.adapters.runner.harnesses import equipment
from workcore.adapters.runner.harnesses.equipment import found, leaky, missing
from workcore.adapters.runner.harnesses.home import reset_home
from workcore.adapters.runner.harnesses.installation import Installation, locate
from workcore.contracts.capabilities import Can, Capability, Provider
from workcore.contracts.config import Permission, Profile, ToolKind
from workcore.providers.harness import Dialect, Launch, Login, Package, Surroundings, Unlaunchable

Settings = dict[str, JsonValue]

SHELL = "a shell command can do the same"


@dataclass(frozen=True, kw_only=True)
class Order:
    """What one attempt asks of a preset."""

    profile: Profile
    env: Mapping[str, str]
    """The profile's own, and the credential."""
    guarded: frozenset[ToolKind]
    """The kinds of tool that the harness must ask for, whether the answer is a person's or always no."""
    login: Path | None
    """The login file, when that is the credential."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """How a preset meets an order."""

    mode: str
    preamble: str = ""
    arguments: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str | Path] = field(default_factory=dict)
    """By path in the home: the text of a file, or the target of a link."""
    meta: Settings = field(default_factory=dict)
    write: Sequence[Path] = ()


def merged(*layers: Settings) -> Settings:
    """Later layers win, key by key at every depth."""
    result: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            under = result.get(key)
            result[key] = (
                merged(under, value) if isinstance(under, dict) and isinstance(value, dict) else value
            )
    return result


def naming(model: str | None, vendors_ids: str) -> Settings:
    """A harness lists a few models, and offers any other of its vendor's once its settings name it."""
    return {"model": model} if model and re.match(vendors_ids, model) else {}


def endpoints(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each base URL with its key, which all harnesses spell alike: `base_url`, `baseURL`, `X_BASE_URL`."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from endpoints(value)
        elif isinstance(value, str) and value and key.lower().replace("_", "").endswith("baseurl"):
            yield key, value


def _tokens(login: Path | None) -> list[str]:
    if login is None:
        return []
    with login.open(errors="replace") as file:
        return re.findall(r'(?i)(?:token|key|access|refresh)"\s*:\s*"([^"]{16,})"', file.read(2**20))


class Preset(ABC):
    name: ClassVar[str]
    package: ClassVar[Package]
    needs_node: ClassVar[bool] = True
    credentials: ClassVar[Sequence[str]]
    hosts: ClassVar[Sequence[str]] = ()
    login_hosts: ClassVar[Sequence[str]]
    login_file: ClassVar[str]
    """Where the vendor's login leaves its tokens, within the login folder."""
    sessions: ClassVar[Sequence[str]]
    """Where it saves sessions, as patterns within the home. Nothing else there outlives an attempt."""
    steering: ClassVar[Sequence[str]]
    asks: ClassVar[Mapping[ToolKind, str | None]]
    """The kinds of tool that it can be made to ask for, each with the way round that, if there is one."""
    dialect: ClassVar[Dialect] = Dialect()

    @abstractmethod
    def setup(self, order: Order) -> Setup: ...

    @abstractmethod
    def login_command(self, program: Path, folder: Path) -> Login: ...

    def keys_for(self, profile: Profile) -> Sequence[str]:
        """The variables that this profile may take its key from."""
        return self.credentials

    def hosts_for(self, order: Order) -> Sequence[str]:
        return self.hosts

    def brings_provider(self, profile: Profile) -> bool:
        """Whether the profile names a model provider of its own, whose key is then its own business."""
        return any(endpoints(profile.native))

    def inspect(self, profile: Profile, around: Surroundings) -> Provider:
        copy = locate(self.package, around.tools)
        version = copy.version if copy else ""
        seen = f"seen on {self.package.program} {self.package.version}"
        features = (Can.RESUME, Can.IMAGES, Can.MCP_STDIO, Can.MCP_HTTP, Can.SKILLS, Can.NATIVE)
        capabilities = [
            self._installed(copy, around),
            self._credential(profile, around),
            *(found(name, f"as of {self.package.program} {self.package.version}") for name in features),
            *(self._permission(kind, version, seen) for kind in get_args(ToolKind)),
        ]
        return Provider(
            name=self.name, version=version, tested=self.package.version, capabilities=capabilities
        )

    def launch(
        self,
        profile: Profile,
        around: Surroundings,
        *,
        home: Path,
        permissions: Mapping[ToolKind, Permission],
    ) -> Launch:
        copy = self._copy(around)
        source = self._source(profile, around)
        key = (
            {source: around.environ[source]} if isinstance(source, str) and source not in profile.env else {}
        )
        order = Order(
            profile=profile,
            env=key | equipment.plain_env(profile),
            guarded=frozenset(kind for kind, intent in permissions.items() if intent != "allow"),
            login=source if isinstance(source, Path) else None,
        )
        setup = self.setup(order)
        reset_home(home, keep=self.sessions, files=setup.files)
        vendors = [*self.hosts_for(order), *(self.login_hosts if order.login else ())]
        overrides = [*endpoints(order.env), *endpoints(profile.native)]
        return Launch(
            argv=[str(copy.program), *setup.arguments],
            # Harnesses tell of a quota's reset in local time, some without naming the zone.
            env={"TZ": "UTC", **setup.env, **order.env},
            secrets=_tokens(order.login)
            + [order.env[name] for name in self.credentials if name in order.env],
            hosts=[
                *(f"{host}:443" for host in vendors),
                *(equipment.host_of(url, name) for name, url in overrides if "{" not in url),
                *equipment.mcp_hosts(profile),
            ],
            read=[*copy.files, *equipment.skill_folders(profile), *equipment.named_files(profile)],
            write=[*setup.write, *(each for each in setup.files.values() if isinstance(each, Path))],
            mode=setup.mode,
            model=profile.model,
            mcp=profile.mcp,
            permissions=permissions,
            preamble=setup.preamble + equipment.preamble(profile),
            meta=setup.meta,
            dialect=self.dialect,
        )

    def login(self, around: Surroundings) -> Login:
        program = self._copy(around).program
        around.login.mkdir(mode=0o700, parents=True, exist_ok=True)
        command = self.login_command(program, around.login)
        return Login(command.argv, {"PATH": around.tools.path, **command.env})

    @property
    def _install(self) -> str:
        return f"workcore doctor --install {self.name}"

    def _copy(self, around: Surroundings) -> Installation:
        if (copy := locate(self.package, around.tools)) is None:
            raise Unlaunchable(f"{self.package.program} is not installed; run `{self._install}`")
        return copy

    def _source(self, profile: Profile, around: Surroundings) -> str | Path | None:
        """A variable, or the login file. What was set up for the profile beats what is merely exported."""
        if named := next((name for name in self.credentials if profile.env.get(name)), None):
            return named
        login = around.login / self.login_file
        if login.is_file() and not login.is_symlink():
            return login
        return next((name for name in self.keys_for(profile) if around.environ.get(name)), None)

    def _installed(self, copy: Installation | None, around: Surroundings) -> Capability:
        if copy is None:
            return missing(Can.INSTALLED, f"{self.package.program} is not on PATH", self._install)
        if self.needs_node and not around.tools.find("node"):
            return missing(Can.INSTALLED, f"{self.package.program} needs Node", self._install)
        return found(Can.INSTALLED, str(copy.program))

    def _credential(self, profile: Profile, around: Surroundings) -> Capability:
        if source := self._source(profile, around):
            return found(Can.CREDENTIAL, "logged in" if isinstance(source, Path) else f"{source} is set")
        if self.brings_provider(profile):
            return found(Can.CREDENTIAL, "the profile names a provider of its own")
        export = "".join(f", or export {name}" for name in self.keys_for(profile)[:1])
        return missing(
            Can.CREDENTIAL, "no API key and no login", f"workcore login {around.profile_name}{export}"
        )

    def _permission(self, kind: ToolKind, version: str, seen: str) -> Capability:
        name = f"{Can.PERMISSION}.{kind}"
        if kind not in self.asks:
            remedy = f"give the role another harness, or take `{kind}` out of its `permissions:`"
            return missing(name, f"{self.name} cannot be made to ask before such calls", remedy)
        if version != self.package.version:
            return missing(name, f"version {version or 'unknown'} is untested", self._install)
        if bypass := self.asks[kind]:
            return leaky(name, f"its own tools ask first, as {seen}", bypass)
        return found(name, f"it asks before each call, as {seen}")
