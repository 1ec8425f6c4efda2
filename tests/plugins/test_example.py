"""The example package, copied out of the checkout and installed there, passes the shipped suites."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import TOOLS
from workcore.testing.isolation import run_isolated
from workcore.testing.needs import need

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"


@pytest.fixture(scope="module")
def passes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source, site = shutil.copytree(EXAMPLE, folder / "source"), folder / "site"
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True)
    shutil.rmtree(source / "workcore_example")

    def run(*selection):
        environ = {"PYTHONPATH": str(site), "WORKCORE_TOOLS": str(TOOLS.folder)}
        command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={folder}/t", *selection]
        done = run_isolated(command, cwd=source, env=environ)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_its_tracker_passes_the_tracker_suite(passes):
    passes("tests/test_helpdesk.py")


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "part", ["a_writer_edits", pytest.param("not a_writer_edits", marks=pytest.mark.long)]
)
def test_its_preset_passes_the_harness_suite(passes, part):
    need(TOOLS.find("claude-agent-acp") and TOOLS.find("srt"), "Claude Code and srt")
    passes("tests/test_relay.py", "-k", part)
