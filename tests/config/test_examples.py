"""Every `yaml` block of the manual is a working `workcore.yaml`, unless its first line names another file."""

import json
import re
import textwrap
from pathlib import Path

import pytest
from jsonschema import validate
from ruamel.yaml import YAML

from workcore.cli.configfile import load
from workcore.contracts.schemas import CONFIG_SCHEMA

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```ya?ml\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
OTHER_FILE = re.compile(r"#.*(?<!workcore)\.(ya?ml|json)\b")
SCHEMA = json.loads(CONFIG_SCHEMA.read_text(encoding="utf-8"))


def examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        for number, (_, block) in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")), 1):
            text = textwrap.dedent(block)
            if text.startswith("# yaml-language-server") or not OTHER_FILE.match(text):
                yield pytest.param(text, id=f"{page.relative_to(ROOT)}-{number}")


@pytest.mark.parametrize("text", list(examples()))
def test_an_example_loads_and_pleases_an_editor(tmp_path, text):
    (tmp_path / "workcore.yaml").write_text(text, encoding="utf-8")
    assert load(tmp_path / "workcore.yaml").model_fields_set
    validate(YAML(typ="safe").load(text), SCHEMA)


def test_the_manual_names_every_key():
    page = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    keys = {key for each in (SCHEMA, *SCHEMA["$defs"].values()) for key in each.get("properties", ())}
    assert {key for key in keys if not re.search(rf"`{key}`|\b{key}:", page)} == set()
