"""Running tests and commands where only loopback exists, with no credential and a fresh home.

A pytest plug-in, loaded with `-p workcore.testing.isolation`. A test marked
`@pytest.mark.isolated` runs, with all its fixtures, in a pytest of its own inside, and not at all outside.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import pytest

_INSIDE = "WORKCORE_TEST_ISOLATED"
_PASSED = ("PATH", "LANG", "TERM", "PYTHONPATH")
_NAMESPACES = (
    *("setpriv", "--pdeathsig", "KILL"),
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"),
)
# The first process: it brings loopback up (SIOCSIFFLAGS, IFF_UP), and reaps until the command ends.
_INIT = """
import fcntl, os, socket, struct, subprocess, sys
with socket.socket() as any_socket:
    fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 1))
command = subprocess.Popen(sys.argv[1:])
while (ended := os.wait())[0] != command.pid:
    pass
code = os.waitstatus_to_exitcode(ended[1])
sys.exit(code if code >= 0 else 128 - code)
"""


def is_isolated() -> bool:
    return _INSIDE in os.environ


def run_isolated(
    argv: Sequence[str | Path], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a command to its end, as root of its own namespaces. Nothing that it starts outlives it."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _PASSED or name.startswith("WORKCORE_TEST_")
    }
    with tempfile.TemporaryDirectory(prefix="home-") as home:
        return subprocess.run(
            [*_NAMESPACES, sys.executable, "-I", "-S", "-c", _INIT, *argv],
            cwd=cwd,
            env={**kept, "HOME": home, _INSIDE: "1", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )


class _Isolated(pytest.Item):
    """Stands in for a marked test, and reports what became of it inside."""

    def runtest(self) -> None:
        with tempfile.TemporaryDirectory(prefix="iso-") as folder:
            report = Path(folder, "report.xml")
            test = f"{self.path}::{self.nodeid.partition('::')[2]}"
            options = ["-q", "-pno:cacheprovider", f"--basetemp={folder}/t", f"--junitxml={report}"]
            options += [f"--override-ini={each}" for each in self.config.getoption("override_ini") or ()]
            done = run_isolated([sys.executable, "-m", "pytest", *options, test], cwd=self.config.rootpath)
            if done.returncode != 0:
                pytest.fail(done.stdout + done.stderr, pytrace=False)
            if (skipped := ElementTree.parse(report).find(".//skipped")) is not None:
                pytest.skip(skipped.get("message", ""))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "isolated: runs with only loopback, no credential and a fresh home")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for index, item in enumerate(items):
        if item.get_closest_marker("isolated") and item.parent and not is_isolated():
            items[index] = _Isolated.from_parent(item.parent, name=item.name)
            items[index].own_markers = item.own_markers
