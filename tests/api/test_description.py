"""Schemathesis holds the gateway to its own `/openapi.json`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from workcore.contracts.events.requests import Request

SETTINGS = Path(__file__).with_name("schemathesis.toml")


@pytest.mark.parametrize(
    "examples", [3, pytest.param(100, marks=[pytest.mark.long, pytest.mark.timeout(1800)])]
)
def test_the_gateway_answers_as_it_is_described(team, tmp_path, examples):
    # In a space without a runner, and as no owner: so no generated repository or address is ever used.
    team.found(space := f"fuzzed-{examples}")
    team.member("eve", space).start(Request(key="known", objective="Wait"))
    (description := tmp_path / "openapi.json").write_bytes(team.http().get("/openapi.json").content)
    program = Path(sys.executable).with_name("schemathesis")
    options = [f"--max-examples={examples}", "--phases=fuzzing" + (",coverage" if examples > 3 else "")]
    done = subprocess.run(
        [
            program,
            "--no-color",
            f"--config-file={SETTINGS}",
            "run",
            description,
            f"--url={team.url}",
            *options,
        ],
        env={"PATH": os.defpath, "HOME": str(tmp_path), "TOKEN": team.token("ada", space), "SPACE": space},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
