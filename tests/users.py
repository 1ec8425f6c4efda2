"""A user at a shell: the installed `workcore` command, an embedded stack of their own, and repositories.

from tests.users import workcore  # noqa: F401, in a conftest.py

def test_it_works(workcore):
    repository = workcore.repository(solo(s.turn(s.write("a.txt", "a"), s.verdict("pass"))))
    assert workcore.json("run", "Write a", cwd=repository)["status"] == "completed"
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from workcore.client import Client
from workcore.embedded.state import StackFolder
from workcore.testing.agent import script as s
from workcore.testing.repositories import make_repository

PROGRAM = Path(sys.executable).with_name("workcore")
TOOLS = Path(__file__).parent.parent / ".tools"
PATIENCE = 90


def solo(*turns, **config):
    """A configuration whose flow is one `execute` step, played by the scripted profile `agent`."""
    return {"profiles": {"agent": s.profile(*turns)}, "flows": {"default": ["execute"]}, **config}


class User:
    def __init__(self, folder, *, tools=None):
        """With `tools=TOOLS`, the pinned harnesses and srt are found."""
        self.folder = folder
        self.home = folder / "data"
        (folder / "home").mkdir(parents=True, exist_ok=True)
        self.environ = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(folder / "home"),
            "WORKCORE_HOME": str(self.home),
            **({"WORKCORE_TOOLS": str(tools)} if tools else {}),
        }

    def __call__(self, *arguments, code=0, cwd=None, env=None, input="", text=True):
        """Run to the end, and hold that it exits with `code` (None for any) and shows no traceback."""
        done = subprocess.run(
            [PROGRAM, *arguments],
            **self._place(cwd, env),
            input=input if text else input or b"",
            capture_output=True,
            encoding="utf-8" if text else None,
            timeout=PATIENCE,
        )
        told = f"workcore {arguments} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert code in (None, done.returncode), told
        assert "Traceback (most recent call last)" not in str(done.stderr), told
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    @contextmanager
    def started(self, *arguments, cwd=None, env=None, **options):
        """The running command, with pipes unless `options` say otherwise. It is killed at the end."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        place = self._place(cwd, env)
        with subprocess.Popen([PROGRAM, *arguments], **place, encoding="utf-8", **pipes | options) as process:
            try:
                yield process
            finally:
                process.kill()

    def repository(self, config=None, files=None, *, name="app"):
        """A new checkout with one commit. Its `workcore.yaml` is not committed."""
        root = make_repository(Path(tempfile.mkdtemp(dir=self.folder)) / name, files)
        if config is not None:
            configure(root, config)
        return root

    def client(self):
        """For the stack as it runs now. Use it in a `with`."""
        self("up")
        stack = StackFolder(self.home).running()
        return Client(stack.url, stack.token)

    def until(self, key, holds):
        """The first `WorkState` of which `holds` is true."""
        deadline = time.monotonic() + PATIENCE
        stack = StackFolder(self.home).running()
        with Client(stack.url, stack.token) if stack else self.client() as client:
            work = client.work(key)
            while not holds(work):
                assert time.monotonic() < deadline, f"it never got there: {work.model_dump_json(indent=1)}"
                work = client.work(key, after=work.revision, wait=5)
        return work

    def _place(self, cwd, env):
        return {"cwd": cwd or self.folder, "env": self.environ | (env or {})}


def configure(repository, config):
    (repository / "workcore.yaml").write_text(json.dumps(config, indent=1))


@contextmanager
def user_in(folder, **options):
    """The first command that needs a stack starts it; it is stopped at the end."""
    user = User(folder, **options)
    try:
        yield user
    finally:
        user("down")


@pytest.fixture(scope="module")
def workcore(tmp_path_factory):
    """One user and one stack for a whole module, so give each Work a key of its own."""
    with user_in(tmp_path_factory.mktemp("user")) as user:
        yield user
