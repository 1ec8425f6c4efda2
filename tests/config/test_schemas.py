import json

import pytest
from jsonschema import Draft202012Validator

from workcore.contracts.envelope import Address, new_event
from workcore.contracts.events import CATALOGUE, WorkRequested
from workcore.contracts.schemas import CONFIG_SCHEMA, FOLDER
from workcore.contracts.schemas.__main__ import main


def document(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def test_the_published_documents_match_the_models():
    assert main(["--check"]) == 0


def test_drift_is_noticed_and_named(tmp_path, capsys):
    main(["--folder", str(tmp_path)])
    (tmp_path / "asyncapi.json").write_text("{}")
    assert main(["--check", "--folder", str(tmp_path)]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "asyncapi.json" in line


@pytest.mark.parametrize("name", ["config", "handoff", "events"])
def test_each_schema_is_a_json_schema(name):
    Draft202012Validator.check_schema(document(f"{name}.schema.json"))


@pytest.mark.parametrize(
    ("config", "valid"),
    [
        ({"setup": "make", "sandbox": "srt", "checks": {"测试": "x"}, "flows": {"f": ["plan"]}}, True),
        ({"setup": {"run": "make", "env": {"DEBUG": True}}, "workspace": {"copy": [".env"]}}, True),
        ({"profile": {}}, False),
        ({"profiles": {"p": {"harnes": "claude"}}}, False),
        ({"limits": {"rounds": 0}}, False),
    ],
)
def test_an_editor_accepts_shorthands_and_flags_mistakes(config, valid):
    assert Draft202012Validator(document(CONFIG_SCHEMA.name)).is_valid(config) is valid


def test_a_real_event_fits_its_schema_and_its_channel():
    event = new_event(WorkRequested(objective="Fix it"), Address(space="acme"), service="gateway", key="1")
    body, validator = json.loads(event.encode()), Draft202012Validator(document("events.schema.json"))
    validator.validate(body)
    assert not validator.is_valid(body | {"data": {}})
    assert (
        document("asyncapi.json")["channels"]["work.requested"]["address"].format(space="acme") == event.route
    )


def test_every_event_has_a_channel_whose_payload_exists():
    channels, definitions = document("asyncapi.json")["channels"], document("events.schema.json")["$defs"]
    assert channels.keys() == CATALOGUE.keys()
    for channel in channels.values():
        [message] = channel["messages"].values()
        assert message["payload"]["$ref"].removeprefix("events.schema.json#/$defs/") in definitions
