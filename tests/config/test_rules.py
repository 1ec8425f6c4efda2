import pytest

from workcore.contracts.config import Config
from workcore.contracts.config_rules import problems

KEY = "ghp_" + "a1B2" * 9


def told(config):
    return [str(problem) for problem in problems(Config.model_validate(config))]


def profile(**keys):
    return {"profiles": {"p": {"harness": "claude", **keys}}}


def flow(*steps):
    return {"flows": {"f": list(steps)}, "checks": {"test": "true"}}


def plugin(**keys):
    return {"plugins": {"kit": {"version": "2", **keys}}}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (profile(command=["x"]), "profiles.p: it has both"),
        ({"profiles": {"codex": {}}}, "add `harness: codex`"),
        (profile(mcp={"m": {}}), "profiles.p.mcp.m: give exactly one"),
        (plugin(mcp={"m": {"url": "u", "command": ["c"]}}), "plugins.kit.mcp.m: give exactly one"),
        (profile(plugins=["kitt"]) | plugin(), 'did you mean "kit"'),
        (profile(plugins=["kit@1"]) | plugin(), "use kit@2"),
        (profile(plugins=["kit"], env={"A": "1"}) | plugin(env={"A": "2"}), "disagree on env.A"),
        (profile(plugins=["kit"], native={"a": {"b": 1}}) | plugin(native={"a": 1}), "disagree on native.a"),
        ({"roles": {"plan": {"profiles": ["claud"]}}}, 'roles.plan.profiles[0]: unknown profile "claud"'),
        ({"roles": {"review": {"differs_from": "exec"}}}, 'did you mean "execute"'),
        ({"roles": {"review": {"differs_from": "review"}}}, "cannot differ from itself"),
        (flow(), "the flow is empty"),
        (flow({}), "exactly one of"),
        (flow({"role": "plan", "check": "test"}), "exactly one of"),
        (flow("test"), "write {check: test}"),
        (flow({"check": "tests"}), 'did you mean "test"'),
        (flow({"check": "test", "on_fail": "execute"}, "execute"), "no role comes before"),
        (flow("plan", {"check": "test", "on_fail": "review"}, "review"), "use one of plan"),
        (flow(*["plan"] * 101), "the limit is 100"),
        ({"roles": {f"r{n}": {} for n in range(17)}}, "the limit is 16"),
        ({"triggers": [{"from": "hub"}]}, "define it under `connections:`"),
        ({"deliver": {"pull_request": "hb"}, "connections": {"hub": {"kind": "github"}}}, '"hub"?'),
    ],
)
def test_a_broken_rule_is_told_once_with_its_remedy(config, expected):
    [message] = told(config)
    assert expected in message


@pytest.mark.parametrize(
    "config",
    [
        profile(env={"OPENAI_API_KEY": "hunter2"}),
        profile(env={"PGPASSWORD": "hunter2"}),
        profile(env={"HARMLESS": KEY}),
        profile(env={"A": {"secret": f"env:{KEY}"}}),
        profile(env={"DATABASE_URL": "postgres://me:hunter2@db.example/app"}),
        profile(native={"provider": [{"apiKey": "hunter2"}]}),
        profile(instructions=f"Use {KEY}."),
        {"flows": {"default": {"engine": "prefect", "run": "a/b", "options": {"auth_string": "me:hunter2"}}}},
        profile(mcp={"m": {"url": "https://m.example", "headers": {"Authorization": "Bearer hunter2"}}}),
        profile(mcp={"m": {"url": "https://m.example/?a=1&api_key=hunter2"}}),
        profile(mcp={"m": {"command": ["serve", "--token", "hunter2"]}}),
        {"setup": "NPM_TOKEN=hunter2 npm ci"},
        {"setup": "curl -H 'X-Api-Key: hunter2' m.example"},
        {"repository": "https://me:hunter2@forge.example/app.git"},
    ],
)
def test_a_literal_secret_is_refused_and_never_repeated(config):
    [message] = told(config)
    assert "literal secret" in message
    assert "hunter2" not in message
    assert KEY not in message


@pytest.mark.parametrize(
    "config",
    [
        profile(env={"MAX_TOKENS": "4096", "TOKENIZERS_PARALLELISM": "false", "CACHE_KEY": "v2"}),
        profile(env={"TOKEN_FILE": "t.txt", "USE_TOKEN": "true", "SSH_PRIVATE_KEY": "/keys/id", "PWD": "x"}),
        profile(env={"API_KEY": {"secret": "env:API_KEY"}}),
        profile(native={"apiKey": "{env:API_KEY}", "headers": {"Authorization": "Bearer ${TOKEN}"}}),
        profile(instructions="Never write password=secret in a task-list-with-a-very-long-name."),
        {"setup": 'NPM_TOKEN="$TOKEN" npm ci && psql --no-password app postgres://me:$PW@db.example/app'},
        {"checks": {"token": "pytest -k token"}, "repository": "ssh://git@forge.example:22/app.git"},
    ],
)
def test_what_only_resembles_a_secret_is_accepted(config):
    assert told(config) == []
