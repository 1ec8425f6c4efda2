import json

import pytest

from tests.teams.rig import config
from workcore.client import Refused
from workcore.contracts.config import as_written

LITERAL = "ghp_" + "a1" * 18
HUB = {"kind": "gitea", "url": "http://127.0.0.1:1", "repo": "a/b", "token": {"secret": "env:HUB_TOKEN"}}


def test_apply_shows_a_diff_and_a_dry_run_changes_nothing(team, tmp_path):
    owner = team.found("diffs")
    admin, file = team.shell(team.token("ada", "diffs")), tmp_path / "app.yaml"
    file.write_text("repository: /srv/app.git\nroles: {execute: {profiles: [agent]}}\n")
    before = owner.export()
    assert admin("apply", file, "--project", "app", "--dry-run").stdout.splitlines() == [
        "Project app",
        f'- repository: "{team.repository}"',
        '+ repository: "/srv/app.git"',
        '+ roles.execute.profiles: ["agent"]',
        "Nothing was applied.",
    ]
    assert owner.export() == before
    assert len(admin.json("apply", file, "--project", "app")["changes"]) == 2
    assert owner.export().projects["app"].repository == "/srv/app.git"

    file.write_text("roles: {execute: {profiles: [agnet]}}\n")
    assert 'did you mean "agent"' in admin("apply", file, "--project", "app", "--dry-run", code=2).stderr


def test_a_file_that_would_end_tokens_needs_a_yes(team, tmp_path):
    owner = team.found("careful")
    admin, file = team.shell(team.token("ada", "careful")), tmp_path / "workcore.yaml"
    file.write_text("limits: {rounds: 2}\n")
    assert "ends the tokens of ada" in admin("apply", file, code=3).stderr
    assert owner.tokens()
    admin("apply", file, "--yes")
    assert owner.tokens() == []


def test_an_export_holds_no_credential_and_applies_elsewhere_unchanged(team, tmp_path):
    owner = team.found("here")
    token = team.token("ada", "here")
    odd = {"A": "010", "B": "no", "C": "é\n\u2028 ", "D": "", "E": "null", "KEY": {"secret": "env:KEY"}}
    profile = {"harness": "codex", "env": odd, "native": {"on": True, "n": 1.5, "text": "1"}}
    owner.apply(config(repository="/srv/b.git", profiles={"odd": profile}, members={"gus": {}}), "b.v2")
    team.shell(token)("export", tmp_path / "out")
    written = "".join(each.read_text() for each in tmp_path.rglob("*.yaml"))
    assert "env:KEY" in written
    assert not any(each in written for each in (token, owner.tokens()[0].id))

    team.shell(team.owner_token, WORKCORE_SPACE="there")("apply", tmp_path / "out")
    there = team.client(team.owner_token, space="there")
    assert there.export().model_dump() == owner.export().model_dump()
    assert there.tokens() == []


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({"limits": {"ronds": 2}}, "limits.ronds"),
        ({"profiles": {"a": {"harness": "codex", "env": {"GH": LITERAL}}}}, "literal secret"),
        ({"connections": {"hub": HUB | {"token": LITERAL}}}, "connections.hub.token"),
        ({"members": {"owner": {}}}, "members.owner"),
    ],
)
def test_the_gateway_refuses_a_bad_configuration_and_never_repeats_a_secret(team, body, told):
    answer = team.http(team.token("ada")).put("/v1/projects/bad", json=body)
    assert (answer.status_code, told in answer.json()["detail"]) == (422, True), answer.text
    assert LITERAL not in answer.text + json.dumps(team.stream())
    assert "bad" not in team.owner.export().projects


def test_a_project_shares_the_spaces_profiles_and_overrides_only_what_differs(team):
    overriding = {"agent": {"env": {"MOOD": "calm"}}}
    team.owner.apply(config(repository=str(team.repository), profiles=overriding), "calm")
    assert team.finished("calm", project="calm").status == "completed"
    profile = team.owner.resolution("calm").profiles["agent"]
    assert (profile.env, profile.command) == (
        {"MOOD": "calm"},
        team.owner.export().space.profiles["agent"].command,
    )


def test_only_the_owner_points_a_shared_services_secret_at_an_address(team):
    owner = team.found("hubs")
    ada, hooked = team.member("ada", "hubs"), config(repository="/srv/a.git", connections={"hub": HUB})
    owner.apply(hooked, "app")
    assert ada.apply(config(**as_written(hooked), limits={"rounds": 2}), "app").changed
    elsewhere = {"connections": {"hub": HUB | {"url": "http://127.0.0.1:2"}}}
    for change in (elsewhere, {"flows": {"x": {"engine": "langgraph", "run": "a:b"}}}):
        with pytest.raises(Refused, match="owner") as caught:
            ada.apply(config(**as_written(hooked) | change), "app")
        assert caught.value.status == 403
