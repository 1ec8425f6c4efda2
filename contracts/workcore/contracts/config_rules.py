"""The rules of a configuration that its types cannot state."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import combinations
from typing import NamedTuple

from pydantic import JsonValue

from workcore.contracts.base import shorten
from workcore.contracts.config import PRESETS, Config, Equipment, Profile, Step, as_written
from workcore.contracts.connections import web_url
from workcore.contracts.literal_secrets import Location, literal_secrets

DEFAULT_ROLES = ("plan", "execute", "review")
DEFAULT_FLOW = "default"
KINDS = ("github", "gitlab", "gitea", "linear", "jira", "slack")
_PATTERNS = ("label", "assignee", "mention", "command", "session")

# Each role is judged with each of its profiles, and all the verdicts travel in one event.
MAX_COUNTS = {
    "profiles": 32,
    "roles": 16,
    "plugins": 64,
    "checks": 64,
    "flows": 64,
    "connections": 64,
    "triggers": 256,
}
MAX_STEPS = 100


class Problem(NamedTuple):
    path: Location
    message: str
    needs_space: bool = False
    """Whether the space's configuration could supply what is missing."""

    def __str__(self) -> str:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{where.removeprefix('.')}: {self.message}" if where else self.message


def unknown(kind: str, name: str, valid: Collection[str]) -> str:
    """A sentence that refuses `name` and offers the nearest valid one, or else all of them."""
    cause = f'unknown {kind} "{shorten(name, 80)}"'
    if nearest := get_close_matches(name[:80].lower(), list(valid), n=1):
        return f'{cause}; did you mean "{nearest[0]}"?'
    return f"{cause}; use one of {', '.join(valid)}" if valid else f"{cause}; define it under `{kind}s:`"


def profile_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*config.profiles, *PRESETS]))


def role_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*DEFAULT_ROLES, *config.roles]))


def flow_names(config: Config) -> list[str]:
    return list(dict.fromkeys([DEFAULT_FLOW, *config.flows]))


def problems(config: Config) -> list[Problem]:
    """Everything that is wrong with a merged configuration. No message repeats a secret."""
    if excess := list(_counts(config)):
        return excess
    remedy = 'this looks like a literal secret; pass it in a variable, written as {secret: "env:NAME"}'
    found = [Problem(path, remedy) for path in literal_secrets(as_written(config))]
    for name, profile in config.profiles.items():
        found += _profile(config, name, profile)
    for name, plugin in config.plugins.items():
        found += _servers(("plugins", name), plugin)
    for name, flow in config.flows.items():
        if isinstance(flow, list):
            found += _steps(config, name, flow)
    return [*found, *_roles(config), *_connections(config)]


def _counts(config: Config) -> Iterator[Problem]:
    for key, limit in MAX_COUNTS.items():
        if (count := len(getattr(config, key))) > limit:
            yield Problem((key,), f"there are {count} and the limit is {limit}; remove some")
    for name, flow in config.flows.items():
        if isinstance(flow, list) and len(flow) > MAX_STEPS:
            yield Problem(("flows", name), f"it has {len(flow)} steps and the limit is {MAX_STEPS}; split it")


def _reference(path: Location, kind: str, name: str | None, valid: Collection[str]) -> Iterator[Problem]:
    if name is not None and name not in valid:
        yield Problem(path, unknown(kind, name, valid), needs_space=True)


def _profile(config: Config, name: str, profile: Profile) -> Iterator[Problem]:
    path = ("profiles", name)
    if profile.harness and profile.command:
        yield Problem(path, "it has both `harness` and `command`; keep one")
    elif not (profile.harness or profile.command):
        example = name if name in PRESETS else PRESETS[0]
        yield Problem(path, f"add `harness: {example}`, or the `command` of an ACP agent", needs_space=True)
    yield from _servers(path, profile)

    bundles: dict[str, Equipment] = {"the profile": profile}
    for index, wanted in enumerate(profile.plugins):
        here = (*path, "plugins", index)
        plugin_name, pinned, version = wanted.partition("@")
        yield from _reference(here, "plugin", plugin_name, config.plugins)
        if plugin := config.plugins.get(plugin_name):
            bundles[f'plugin "{plugin_name}"'] = plugin
            if pinned and version != plugin.version:
                yield Problem(here, f"that version is not defined; use {plugin_name}@{plugin.version}")
    for (first, one), (second, other) in combinations(bundles.items(), 2):
        for key in _conflicts(one, other):
            yield Problem((*path, "plugins"), f"{first} and {second} disagree on {key}; keep one value")


def _conflicts(one: Equipment, other: Equipment) -> Iterator[str]:
    yield from (f"env.{name}" for name, value in one.env.items() if other.env.get(name, value) != value)
    yield from (f"mcp.{name}" for name, value in one.mcp.items() if other.mcp.get(name, value) != value)
    yield from _differences("native", one.native, other.native)


def _differences(path: str, one: JsonValue, other: JsonValue) -> Iterator[str]:
    if isinstance(one, dict) and isinstance(other, dict):
        for key in sorted(one.keys() & other.keys()):
            yield from _differences(f"{path}.{key}", one[key], other[key])
    elif one != other:
        yield path


def _servers(path: Location, equipment: Equipment) -> Iterator[Problem]:
    for name, server in equipment.mcp.items():
        here = (*path, "mcp", name)
        if bool(server.command) == bool(server.url):
            yield Problem(here, "give exactly one of `command` and `url`", needs_space=not server.url)
        elif server.url and server.env:
            yield Problem((*here, "env"), "a server with a `url` has no environment; use `headers`")
        elif server.command and server.headers:
            yield Problem((*here, "headers"), "a server with a `command` gets no headers; use `env`")


def _roles(config: Config) -> Iterator[Problem]:
    profiles, roles = profile_names(config), role_names(config)
    for name, role in config.roles.items():
        for index, profile in enumerate(role.profiles):
            yield from _reference(("roles", name, "profiles", index), "profile", profile, profiles)
        here = ("roles", name, "differs_from")
        yield from _reference(here, "role", role.differs_from, roles)
        if role.differs_from == name:
            yield Problem(here, "a role cannot differ from itself; name another role")


def _steps(config: Config, flow: str, steps: list[Step]) -> Iterator[Problem]:
    if not steps:
        yield Problem(("flows", flow), "the flow is empty; list its steps, such as [plan, execute, review]")
    roles = role_names(config)
    earlier: dict[str, None] = {}
    for index, step in enumerate(steps):
        path = ("flows", flow, index)
        if sum(map(bool, (step.role, step.check, step.approve))) != 1:
            yield Problem(path, "a step has exactly one of `role`, `check` and `approve`")
        if step.role in config.checks and step.role not in roles:
            yield Problem(path, f'"{step.role}" is a check; write {{check: {step.role}}}', needs_space=True)
        else:
            yield from _reference((*path, "role"), "role", step.role, roles)
        yield from _reference((*path, "check"), "check", step.check, config.checks)
        if step.on_fail and step.on_fail not in earlier:
            nowhere = "no role comes before this step to go back to; remove `on_fail`"
            message = unknown("earlier role", step.on_fail, earlier) if earlier else nowhere
            yield Problem((*path, "on_fail"), message)
        if step.role:
            earlier[step.role] = None


def _connections(config: Config) -> Iterator[Problem]:
    connections = config.connections
    for index, trigger in enumerate(config.triggers):
        yield from _reference(("triggers", index, "from"), "connection", trigger.connection, connections)
        yield from _reference(("triggers", index, "flow"), "flow", trigger.flow, flow_names(config))
        if sum(bool(getattr(trigger, pattern)) for pattern in _PATTERNS) > 1:
            listed = ", ".join(f"`{pattern}`" for pattern in _PATTERNS)
            yield Problem(("triggers", index), f"keep one of {listed}; write a trigger for each")
    yield from _reference(("deliver", "pull_request"), "connection", config.deliver.pull_request, connections)
    if (forge := connections.get(config.deliver.pull_request or "")) and not forge.repo:
        message = "pull requests need a connection to a forge, with its `repo: owner/name`"
        yield Problem(("deliver", "pull_request"), message, needs_space=True)
    for name, connection in connections.items():
        here = ("connections", name)
        if connection.kind not in KINDS and get_close_matches(connection.kind.lower(), KINDS, cutoff=0.8):
            # Any other kind may be one that a package adds.
            yield Problem((*here, "kind"), unknown("kind", connection.kind, KINDS))
        elif connection.repo and not web_url(connection):
            yield Problem(here, "add the forge's address, as in `url: https://git.example.com`", True)
