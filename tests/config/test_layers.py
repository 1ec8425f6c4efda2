import pytest

from workcore.contracts.config import PRESETS, Config
from workcore.contracts.events.requests import Choices
from workcore.contracts.layering import settings
from workcore.contracts.resolution import Resolution
from workcore.resolver.layers import Unresolvable, merged, resolve

AGENTS = {"a": {"harness": "claude"}, "b": {"command": ["agent"]}}


def resolved(space=None, choices=None, guests=(), **project):
    config = Config.model_validate({"repository": "/src/app", **project})
    return resolve("app", Config.model_validate(space or {}), config, Choices(**choices or {}), guests)


def steps(resolution):
    return [(step.name, step.on_fail) for step in resolution.flow.steps]


def test_without_configuration_the_presets_plan_execute_and_review():
    resolution = resolved()
    assert steps(resolution) == [("plan", None), ("execute", None), ("review", "execute")]
    assert [role.access for role in resolution.roles.values()] == ["read", "write", "read"]
    assert resolution.roles["plan"].profiles == list(PRESETS)
    assert resolution.profiles["codex"].harness == "codex"
    assert resolution.flow.writers == ["execute"]


def test_checks_come_before_the_review_and_send_work_back():
    resolution = resolved(checks={"lint": "make lint", "test": "make test"})
    assert steps(resolution)[2:] == [("lint", "execute"), ("test", "execute"), ("review", "execute")]


def test_a_role_gets_every_configured_profile_unless_it_names_some():
    roles = resolved(profiles=AGENTS, roles={"review": {"profiles": ["gemini"]}}).roles
    assert (roles["plan"].profiles, roles["review"].profiles) == (["a", "b"], ["gemini"])


def test_only_what_the_flow_uses_is_kept_with_the_guests():
    resolution = resolved(
        profiles=AGENTS,
        roles={"execute": {"profiles": ["a"], "differs_from": "plan"}},
        checks={"test": "true"},
        flows={"quick": ["execute"]},
        choices={"flow": "quick"},
        guests=["codex"],
    )
    assert (list(resolution.roles), list(resolution.profiles)) == (["execute"], ["a", "codex"])
    assert resolution.checks == {}
    assert resolution.roles["execute"].differs_from is None


def test_an_engine_may_ask_for_any_role_or_check():
    flows = {"default": {"engine": "temporal", "run": "Fix"}}
    resolution = resolved(flows=flows, roles={"audit": {}}, checks={"test": "true"})
    assert (len(resolution.roles), list(resolution.checks), steps(resolution)) == (4, ["test"], [])


def test_a_chosen_profile_plays_only_the_roles_that_write():
    roles = resolved(profiles=AGENTS, choices={"profile": "b"}).roles
    assert (roles["execute"].profiles, roles["review"].profiles) == (["b"], ["a", "b"])


@pytest.mark.parametrize(
    ("rehearsal", "project", "expected"),
    [
        ("verdict", {"checks": {"test": "true"}}, []),
        ("checks", {"checks": {"test": "true"}}, [("test", None)]),
        ("checks", {"setup": "make"}, [("setup", None)]),
        ("checks", {}, []),
    ],
)
def test_a_rehearsal_asks_no_agent_but_judges_every_role(rehearsal, project, expected):
    resolution = resolved(choices={"rehearsal": rehearsal}, **project)
    assert steps(resolution) == expected
    assert len(resolution.roles) == 3
    assert all(name in resolution.checks for name, _ in expected)


def test_plugins_merge_into_a_profile_and_duplicates_count_once():
    server = {"command": ["serve", "-v", "-v"]}
    profile = resolved(
        plugins={
            "one": {"version": "1", "instructions": "One.", "skills": ["s"], "mcp": {"db": server}},
            "two": {"version": "2", "skills": ["s", "t"], "mcp": {"db": server}, "native": {"x": {"a": 1}}},
        },
        profiles={
            "p": {
                "harness": "claude",
                "instructions": "Own.",
                "native": {"x": {"b": 2}},
                "plugins": ["one", "two@2", "one@1"],
            }
        },
    ).profiles["p"]
    assert (profile.plugins, profile.skills) == (["one@1", "two@2"], ["s", "t"])
    assert (profile.instructions, profile.native) == ("One.\n\nOwn.", {"x": {"a": 1, "b": 2}})
    assert profile.mcp["db"].command == server["command"]


def test_the_projects_sandbox_and_needs_add_to_everything_that_runs():
    resolution = resolved(
        sandbox={"network": ["a.example"], "ports": [5432]},
        requires=["limit.cpu"],
        profiles={
            "wide": {"harness": "claude", "sandbox": {"network": ["b.example"]}, "requires": ["mcp.http"]},
            "shut": {"harness": "codex", "sandbox": {"network": "none"}},
        },
        checks={"test": "true"},
        setup="make",
    )
    assert resolution.profiles["wide"].sandbox.network == ["a.example", "b.example"]
    assert resolution.profiles["wide"].requires == ["limit.cpu", "mcp.http"]
    assert resolution.profiles["shut"].sandbox.network == "none"
    assert resolution.checks["test"].sandbox.network == ["a.example"]
    assert (resolution.setup.sandbox.network, resolution.setup.sandbox.ports) == ("open", [5432])


def test_a_project_without_network_denies_it_to_setup_too():
    assert resolved(sandbox={"network": "none"}, setup="make").setup.sandbox.network == "none"


def test_a_project_overrides_only_what_it_writes():
    space = Config.model_validate({"limits": {"rounds": 5, "minutes": 9}, "profiles": AGENTS})
    project = {"limits": {"rounds": 3}, "profiles": {"a": {"model": "m"}, "b": {"harness": "codex"}}}
    whole = merged(space, Config.model_validate(project))
    assert (whole.limits.rounds, whole.limits.minutes) == (3, 9)
    assert (whole.profiles["a"].harness, whole.profiles["a"].model) == ("claude", "m")
    assert (whole.profiles["b"].harness, whole.profiles["b"].command) == ("codex", None)


def test_every_value_knows_its_layer_after_a_journey_as_json():
    resolution = resolved(
        space={"limits": {"minutes": 9}, "sandbox": {"cpus": 2}},
        sandbox={"ports": [5432]},
        plugins={"kit": {"version": "1", "skills": ["s"]}},
        profiles={"a": {"harness": "claude", "plugins": ["kit"]}},
        workspace={"copy": [".env"]},
        setup="make",
        choices={"profile": "a"},
    )
    travelled = Resolution.model_validate_json(resolution.model_dump_json())
    found = {path: (value, layer) for path, value, layer in settings(travelled)}
    assert found["limits.rounds"] == (3, "system")
    assert found["limits.minutes"] == (9, "space")
    assert found["profiles.a.sandbox.cpus"] == (2, "space")
    assert found["setup.sandbox.ports"] == ([5432], "project")
    assert found["workspace.copy"] == ([".env"], "project")
    assert found["profiles.a.skills"] == (["s"], "profile")
    assert found["roles.execute.profiles"] == (["a"], "request")
    assert resolution.layers.keys() <= found.keys()


def test_only_a_local_repository_is_a_checkout():
    assert resolved().repository.checkout == "/src/app"
    assert resolved(repository="git@forge.example:acme/app.git").repository.checkout is None


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"choices": {"flow": "defualt"}}, 'did you mean "default"'),
        ({"choices": {"profile": "claud"}}, 'did you mean "claude"'),
        ({"guests": ["codx"]}, 'did you mean "codex"'),
        ({"repository": None}, "add `repository: URL`"),
        ({"flows": {"default": ["exec"]}}, 'did you mean "execute"'),
        ({"flows": {"default": ["plan"]}, "choices": {"profile": "codex"}}, "no role of flow"),
    ],
)
def test_what_cannot_be_resolved_is_refused_with_a_remedy(given, told):
    with pytest.raises(Unresolvable, match=told):
        resolved(**given)
