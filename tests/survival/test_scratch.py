import subprocess
import sys
from pathlib import Path

from workcore.adapters.runner import scratch

HOLD = """
import sys
from workcore.adapters.runner.scratch import scratch_folder
with scratch_folder(sys.argv[1]) as folder:
    print(folder, flush=True)
    input()
"""


def test_a_temporary_folder_is_swept_only_once_its_process_is_dead(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "SHORT", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (foreign := tmp_path / "workcore-notes").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], text=True, **pipes) as holder:
        folder = Path(holder.stdout.readline().strip())
        scratch.sweep()
        assert folder.exists()
        holder.kill()
        holder.wait()
    scratch.sweep()
    assert list(tmp_path.iterdir()) == [foreign]
