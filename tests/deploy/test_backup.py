import io
import shutil
import tarfile

import pytest

from tests.users import User, solo, user_in
from workcore.testing.agent import script as s
from workcore.testing.repositories import git


def test_a_backup_brings_history_checkpoints_and_an_open_work_to_another_folder(tmp_path):
    archive = tmp_path / "workcore.tar.gz"
    config = solo(
        s.turn(s.append("notes.txt", "second\n"), s.verdict("pass"), prompt_has="Go on now"),
        s.turn(
            s.write("notes.txt", "first\n"),
            s.say("said before the backup"),
            s.verdict("needs_input", "More?"),
        ),
    )
    with user_in(tmp_path / "old") as old:
        repository = old.repository(config).rename(tmp_path / "app")
        old("run", "Take notes", "--key", "notes", cwd=repository, code=3)
        old("backup", archive)
        assert old.json("status")["running"]
        assert "exists" in old("backup", archive, code=2).stderr
        assert "nothing is overwritten" in old("restore", archive, code=2).stderr
    shutil.rmtree(tmp_path / "old")
    assert archive.stat().st_mode & 0o777 == 0o600

    with user_in(tmp_path / "new") as new:
        new("restore", archive)
        with new.client() as client:
            assert b"+first" in b"".join(client.diff("notes"))
            assert b"said before the backup" in b"".join(client.log("notes", "1"))
        new("say", "notes", "Go on now")
        work = new.until("notes", lambda work: work.finished)
    assert work.status == "completed"
    assert git(repository, "show", "workcore/notes:notes.txt") == "first\nsecond"


@pytest.mark.parametrize("names", [None, ["other"], ["ledger.dump", "../../../../outside"]])
def test_a_file_that_is_no_backup_is_refused_and_leaves_nothing(tmp_path, names):
    user, archive = User(tmp_path), tmp_path / "bad.tar.gz"
    archive.write_text("not an archive")
    if names:
        with tarfile.open(archive, "w:gz") as tar:
            for name in names:
                tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    assert "is not a whole file" in user("restore", archive, code=2).stderr
    assert {each.name for each in tmp_path.rglob("*") if each.is_file()} == {archive.name, "turn.lock"}
