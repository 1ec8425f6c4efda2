"""Merging the layers of configuration into the one resolution that a Work keeps."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from pydantic import BaseModel, JsonValue

from workcore.contracts.config import (
    PRESETS,
    Command,
    Config,
    Engine,
    Equipment,
    Profile,
    Role,
    Sandbox,
    Step,
    as_written,
)
from workcore.contracts.config_rules import (
    DEFAULT_FLOW,
    flow_names,
    problems,
    profile_names,
    role_names,
    unknown,
)
from workcore.contracts.connections import forge_of, git_url
from workcore.contracts.events.requests import Choices
from workcore.contracts.layering import leaves
from workcore.contracts.resolution import Flow, Layer, Repository, Resolution

Written = dict[str, JsonValue]
Item = TypeVar("Item")

MAX_PROBLEMS_TOLD = 10
_NEEDS = ("requires", "prefers", "accept")
# In a profile or an MCP server, setting a key withdraws what a weaker layer set for its alternative.
_PROFILE_ALTERNATIVES = {"harness": ("command",), "command": ("harness",)}
_SERVER_ALTERNATIVES = {"url": ("command", "env"), "command": ("url", "headers")}


class Unresolvable(Exception):
    """The configuration or the request cannot give a resolution. Says why, and what to change."""


def merged(space: Config, config: Config) -> Config:
    """Mappings merge key by key; any other value of the project, a list too, replaces the space's."""
    if not space.model_fields_set:
        return config
    return Config.model_validate(_overlaid(as_written(space), as_written(config)))


def resolve(
    project: str, space: Config, config: Config, choices: Choices, guests: Sequence[str] = ()
) -> Resolution:
    whole = merged(space, config)
    _refuse_what_is_wrong(whole, choices, guests)
    repository = _repository(project, whole, choices)

    flow = _flow(whole, choices)
    everything = flow.engine is not None or choices.rehearsal is not None
    cast = role_names(whole) if everything else _unique(step.role for step in flow.steps if step.role)
    checks = whole.checks if everything else _unique(step.check for step in flow.steps if step.check)
    roles = {name: _role(whole, name, cast, choices) for name in cast}
    writers = [name for name, role in roles.items() if role.access == "write"]
    if choices.profile and not writers:
        raise Unresolvable(f'no role of flow "{flow.name}" writes; choose another flow, or no profile')
    players = _unique([*(name for role in roles.values() for name in role.profiles), *guests])
    commands = {name: _command(whole, whole.checks[name]) for name in checks}
    if choices.rehearsal == "checks":
        # `setup` runs only on the way to a step.
        commands = commands or ({"setup": _command(whole, Command(run="true"))} if whole.setup else {})
        flow = flow.model_copy(update={"steps": [Step(check=name) for name in commands]})

    resolution = Resolution(
        project=project,
        repository=repository,
        profiles={name: _profile(whole, name) for name in players},
        roles=roles,
        guests=_unique(guests),
        setup=_setup(whole),
        checks=commands,
        flow=flow.model_copy(update={"writers": writers}),
        limits=whole.limits,
        workspace=whole.workspace,
        retention=whole.retention,
        runs_on=whole.runs_on,
        accept=whole.accept,
        pull_request=whole.deliver.pull_request,
    )
    return resolution.model_copy(update={"layers": _layers(whole, config, choices, resolution)})


def _refuse_what_is_wrong(config: Config, choices: Choices, guests: Sequence[str]) -> None:
    wrong = [str(problem) for problem in problems(config)]
    if choices.flow and choices.flow not in (flows := flow_names(config)):
        wrong.append(unknown("flow", choices.flow, flows))
    profiles = profile_names(config)
    asked = _unique([choices.profile, *guests])
    wrong += [unknown("profile", name, profiles) for name in asked if name and name not in profiles]
    if wrong:
        raise Unresolvable("\n".join(wrong[:MAX_PROBLEMS_TOLD]))


def _repository(project: str, config: Config, choices: Choices) -> Repository:
    url, forge = config.repository, forge_of(config)
    checkout = url if url and url.startswith("/") else None
    if forge and (url is None or (checkout and not choices.rehearsal)):
        url = git_url(forge)
    if not url:
        raise Unresolvable(f"project {project} has no repository; add `repository: URL` to its configuration")
    # The forge's token serves no other repository.
    token = forge.token if forge and git_url(forge) in (url, f"{url}.git") else None
    return Repository(url=url, token=token, checkout=checkout)


def _unique(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def _overlaid(weaker: JsonValue, stronger: JsonValue, path: tuple[str, ...] = ()) -> JsonValue:
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    alternatives: Mapping[str, tuple[str, ...]] = {}
    match path:
        case ("plugins", _) if weaker["version"] != stronger["version"]:
            return stronger
        case ("profiles", _):
            alternatives = _PROFILE_ALTERNATIVES
        case ("profiles" | "plugins", _, "mcp", _):
            alternatives = _SERVER_ALTERNATIVES
    withdrawn = {other for key, others in alternatives.items() if stronger.get(key) for other in others}
    kept = {key: value for key, value in weaker.items() if key not in withdrawn}
    return kept | {key: _overlaid(kept.get(key), value, (*path, key)) for key, value in stronger.items()}


def _added(weaker: JsonValue, stronger: JsonValue) -> JsonValue:
    """Like an overlay, but lists add up."""
    if isinstance(weaker, dict) and isinstance(stronger, dict):
        return weaker | {key: _added(weaker.get(key), value) for key, value in stronger.items()}
    if isinstance(weaker, list) and isinstance(stronger, list):
        return weaker + [item for item in stronger if item not in weaker]
    return weaker if stronger is None else stronger


def _written(model: BaseModel, keys: Collection[str] | None = None) -> Written:
    return model.model_dump(mode="json", exclude_unset=True, include=set(keys) if keys else None)


def _flow(config: Config, choices: Choices) -> Flow:
    name, rounds = choices.flow or DEFAULT_FLOW, config.limits.rounds
    if choices.rehearsal:
        return Flow(name=name, rounds=rounds)
    written = config.flows.get(name)
    if isinstance(written, Engine):
        return Flow(name=name, engine=written, rounds=rounds)
    steps = written or [
        Step(role="plan"),
        Step(role="execute"),
        *(Step(check=check, on_fail="execute") for check in config.checks),
        Step(role="review", on_fail="execute"),
    ]
    return Flow(name=name, steps=steps, rounds=rounds)


def _role(config: Config, name: str, cast: Collection[str], choices: Choices) -> Role:
    role = config.roles.get(name) or Role()
    access = role.access or ("write" if name == "execute" else "read")
    profiles = _unique(role.profiles or config.profiles or PRESETS)
    if choices.profile and access == "write":
        profiles = [choices.profile]
    differs_from = role.differs_from if role.differs_from in cast else None
    return role.model_copy(update={"access": access, "profiles": profiles, "differs_from": differs_from})


def _plugin_names(profile: Profile) -> list[str]:
    return _unique(wanted.partition("@")[0] for wanted in profile.plugins)


def _profile(config: Config, name: str) -> Profile:
    profile = config.profiles.get(name) or Profile(harness=name)
    plugins = {each: config.plugins[each] for each in _plugin_names(profile)}
    if not plugins and config.model_fields_set.isdisjoint(("sandbox", *_NEEDS)):
        return profile
    values: JsonValue = _written(config, ("sandbox", *_NEEDS))
    for plugin in plugins.values():
        values = _added(values, _written(plugin, Equipment.model_fields))
    instructions = _unique(each.instructions for each in (*plugins.values(), profile) if each.instructions)
    return Profile.model_validate(_added(values, _written(profile))).model_copy(
        update={
            "instructions": "\n\n".join(instructions) or None,
            "plugins": [f"{each}@{plugin.version}" for each, plugin in plugins.items()],
        }
    )


def _command(config: Config, command: Command) -> Command:
    sandbox = Sandbox.model_validate(_added(_written(config.sandbox), _written(command.sandbox)))
    return command.model_copy(update={"sandbox": sandbox})


def _setup_keeps_open_network(config: Config) -> bool:
    """The project's hosts are additions, and an open network has them already."""
    return bool(config.setup and config.setup.sandbox.network is None and config.sandbox.network != "none")


def _setup(config: Config) -> Command | None:
    if config.setup is None:
        return None
    setup = _command(config, config.setup)
    if _setup_keeps_open_network(config):
        return setup.model_copy(update={"sandbox": setup.sandbox.model_copy(update={"network": "open"})})
    return setup


def _layers(whole: Config, project: Config, choices: Choices, resolution: Resolution) -> dict[str, Layer]:
    own = dict(leaves(as_written(project)))
    written = own if whole is project else dict(leaves(as_written(whole)))
    layers: dict[str, Layer] = {}
    # A profile's or a command's own value is stronger than what it takes from the project or a plugin.
    for path in sorted(written, key=lambda path: path[0] in ("profiles", "checks", "setup")):
        in_profile = path[0] in ("profiles", "plugins")
        layer: Layer = "space" if path not in own else "profile" if in_profile else "project"
        layers |= dict.fromkeys(_destinations(path, resolution, choices), layer)
    if _setup_keeps_open_network(whole):
        layers.pop("setup.sandbox.network", None)
    if choices.flow:
        layers["flow.name"] = "request"
    if choices.rehearsal:
        layers["flow.steps"] = "request"
    if choices.profile:
        layers |= {f"roles.{name}.profiles": "request" for name in resolution.flow.writers}
    if resolution.guests:
        layers["guests"] = "request"
    return layers


def _destinations(path: tuple[str, ...], resolution: Resolution, choices: Choices) -> Iterator[str]:
    """Where in the resolution a written value ends up."""
    dotted = ".".join(path)
    match path:
        case ("profiles" | "roles" | "checks" as section, name, *_) if name in getattr(resolution, section):
            yield dotted
        case ("plugins", name, *rest) if rest != ["version"]:
            users = (each for each, profile in resolution.profiles.items() if name in _plugin_names(profile))
            yield from (".".join(["profiles", each, *rest]) for each in users)
        case ("flows", name, *rest) if name == resolution.flow.name and not choices.rehearsal:
            yield ".".join(["flow.engine", *rest]) if rest else "flow.steps"
        case ("sandbox", _):
            yield from (f"checks.{name}.{dotted}" for name in resolution.checks)
            yield from [f"setup.{dotted}"] if resolution.setup else []
        case ("repository",):
            yield "repository.url"
            yield from ["repository.checkout"] if resolution.repository.checkout else []
        case ("deliver", "pull_request"):
            yield "pull_request"
        case ("limits", "rounds"):
            yield from (dotted, "flow.rounds")
        case ("setup" | "limits" | "workspace" | "retention" | "runs_on" | "accept", *_):
            yield dotted
    if path[0] in ("sandbox", *_NEEDS):
        yield from (f"profiles.{name}.{dotted}" for name in resolution.profiles)
