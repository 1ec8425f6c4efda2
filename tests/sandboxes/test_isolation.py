import socket
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from workcore.adapters.runner.sandboxes.probe import try_promises
from workcore.adapters.runner.sandboxes.srt import Srt
from workcore.testing.conformance.sandbox import Bench
from workcore.testing.isolation import is_isolated, run_isolated
from workcore.testing.needs import need


@pytest.mark.isolated
def test_a_marked_test_has_only_loopback_and_an_empty_home():
    assert is_isolated()
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert list(Path.home().iterdir()) == []
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_a_command_inherits_no_secret_and_can_make_namespaces_of_its_own(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2")
    nested = "bwrap --unshare-all --ro-bind / / --proc /proc true && unshare --user --map-user=65534 id -u"
    done = run_isolated(["sh", "-c", f"{nested}; env; exit 3"])
    assert (done.returncode, done.stdout.split()[0]) == (3, "65534")
    assert "hunter2" not in done.stdout


def test_a_failure_or_a_skip_inside_is_reported_and_no_fixture_runs_outside(tmp_path):
    (tmp_path / "test_sample.py").write_text(
        "import pytest\n"
        "from workcore.testing.isolation import is_isolated\n"
        "@pytest.fixture(autouse=True)\n"
        "def guard(): assert is_isolated()\n"
        "@pytest.mark.isolated\n"
        "@pytest.mark.parametrize('end', [pytest.fail, pytest.skip])\n"
        "def test_it(end): end('said ' + 'inside')\n"
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -p workcore.testing.isolation\n")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 skipped" in done.stdout
    assert "said inside" in done.stdout


@pytest.mark.isolated
async def test_postgres_and_srt_work_inside(postgres, tools):
    need(tools.find("srt"), "srt")
    with psycopg.connect(postgres.url) as connection:
        assert connection.execute("SELECT 1").fetchone() == (1,)
    assert all((await try_promises(Srt(tools), "hosts", ports=True)).values())


@pytest.mark.isolated
async def test_srt_shares_no_folder_with_other_sandboxes(tools):
    need(tools.find("srt"), "srt")
    if any(Path(path).is_relative_to("/tmp") for path in (__file__, sys.prefix, sys.base_prefix)):
        pytest.skip("it covers /tmp, where this checkout is")
    subprocess.run(["mount", "-t", "tmpfs", "own", "/tmp"], check=True)
    try:
        bench = Bench(Srt(tools), Path("/tmp"))
        Path("/tmp/claude").mkdir()
        Path("/tmp/claude/theirs").write_text("theirs")
        before = bench.files()
        assert await bench.run("cat /tmp/claude/theirs; touch /tmp/claude/ours") == ""
        assert bench.files() == before
    finally:
        subprocess.run(["umount", "--lazy", "/tmp"], check=True)
