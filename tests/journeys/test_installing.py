"""The distribution, installed into a new environment outside the checkout, runs the demo."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.users import User

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_new_environment_runs_the_demo(tmp_path, source):
    programs = tmp_path / "environment" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(
        programs / "pip",
        "install",
        "--no-compile",
        "--constraint",
        CHECKOUT / "constraints.txt",
        source(tmp_path),
    )

    place = {"cwd": tmp_path, "env": User(tmp_path / "user").environ}
    try:
        assert "The reviewed change is on the branch" in run(programs / "workcore", "demo", **place)
    finally:
        run(programs / "workcore", "down", **place)
