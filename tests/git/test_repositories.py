import shutil
import subprocess
from pathlib import Path

import pytest

from tests.git.inspecting import content
from workcore.contracts.config import Workspace
from workcore.providers.workspace import WorkspaceError
from workcore.testing.needs import need
from workcore.testing.repositories import commit, git, make_repository, write


def delivers(job):
    job.start()
    checkpoint = job.save({"new": "work"})
    job.deliver()
    assert git(job.repository, "log", "-1", "--format=%T %P", job.site.branch).split() == [
        checkpoint.tree,
        git(job.repository, "rev-parse", "HEAD"),
    ]
    return checkpoint


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_any_default_branch_and_object_format(job_on, tmp_path, object_format):
    repository = make_repository(tmp_path / "my 仓库", branch="release/主干", object_format=object_format)
    assert delivers(job_on(repository)).base_branch == "release/主干"


def test_a_detached_head_on_no_branch(job):
    git(job.repository, "switch", "--detach")
    head = commit(job.repository, {"app.py": "detached"})
    assert delivers(job).base_branch is None
    assert job.other("by id").change(base=head).start().base == head


def test_a_linked_worktree(job_on, repository, tmp_path):
    git(repository, "worktree", "add", "-b", "feature", tmp_path / "linked")
    commit(tmp_path / "linked", {"app.py": "linked"})
    assert delivers(job_on(tmp_path / "linked")).base_branch == "feature"


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_shallow_and_blobless_clones(job_on, repository, tmp_path, option):
    commit(repository, {"app.py": "second"})
    git(repository, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", option, repository.as_uri(), "clone")
    shutil.rmtree(repository)
    delivers(job_on(tmp_path / "clone"))


def test_a_remote_that_takes_no_shallow_history_is_refused_up_front(job_on, repository, tmp_path):
    commit(repository, {"app.py": "second"})
    git(tmp_path, "clone", "--depth=1", repository.as_uri(), "clone")
    git(tmp_path, "init", "--bare", "private")
    job = job_on(tmp_path / "clone").change(workspace=Workspace(remote=str(tmp_path / "private")))
    with pytest.raises(WorkspaceError, match="push the full history"):
        job.start()
    git(repository, "push", tmp_path / "private", "main")
    delivers(job)


def test_a_hook_manager_runs_nothing(job, tmp_path, home):
    for name in ("pre-commit", "post-checkout", "pre-push", "commit-msg"):
        write(job.repository, {f".husky/{name}": f"#!/bin/sh\ntouch {tmp_path}/ran; exit 1\n"})
        (job.repository / ".husky" / name).chmod(0o755)
    commit(job.repository, {})
    write(home, {".gitconfig": f"[core]\nhooksPath = {job.repository}/.husky\n"})
    delivers(job)
    assert not (tmp_path / "ran").exists()


def test_a_base_is_a_branch_a_tag_or_any_spelling_of_a_commit(job):
    first = git(job.repository, "rev-parse", "HEAD")
    git(job.repository, "tag", "-a", "-m", "One", "v1")
    git(job.repository, "branch", "old")
    commit(job.repository, {"app.py": "later"})
    for base in ("old", "refs/heads/old", "v1", first[:8], "HEAD~1"):
        each = job.other(base).change(base=base)
        assert each.start().base == first
        assert each.site.checkpoint.base_branch == ("old" if "old" in base else None)


@pytest.mark.parametrize("base", ["nowhere", "--upload-pack=false", "1" * 40])
def test_an_unknown_base_is_refused(job, base):
    with pytest.raises(WorkspaceError, match="another --base"):
        job.change(base=base).start()


def test_what_is_no_repository_or_has_no_commit_is_refused(job_on, tmp_path):
    with pytest.raises(WorkspaceError, match="check its address"):
        job_on(tmp_path / "empty").start()
    git(tmp_path, "init", "empty")
    with pytest.raises(WorkspaceError, match="commit something"):
        job_on(tmp_path / "empty").start()


def add_submodule(repository, url, path):
    local = ("-c", "protocol.file.allow=always")
    git(repository, *local, "submodule", "add", url, path)
    git(repository, *local, "submodule", "update", "--init", "--recursive")
    commit(repository, {})


class TestSubmodules:
    @pytest.fixture
    def job(self, job, tmp_path):
        make_repository(tmp_path / "inner", {"inner.c": "inner"})
        add_submodule(make_repository(tmp_path / "library", {"lib.c": "lib"}), "../inner", "inner")
        add_submodule(job.repository, "../library", "vendor/lib")
        return job

    @pytest.mark.parametrize("source", ["checkout", "url"])
    def test_they_are_filled(self, job, tmp_path, source):
        shutil.rmtree(tmp_path / "library" if source == "checkout" else job.repository / "vendor")
        assert delivers(job).change.paths == ["new"]
        assert (job.path / "vendor/lib/inner/inner.c").read_text() == "inner"
        assert git(job.path, "status", "--short") == ""
        job.provider.remove(job.place)
        assert list(Path(job.site.checkpoint.mirror).glob("worktrees/*")) == []

    def test_one_that_cannot_be_had_is_refused_up_front(self, job, tmp_path):
        shutil.rmtree(tmp_path / "library")
        shutil.rmtree(job.repository / "vendor")
        with pytest.raises(WorkspaceError, match="submodule vendor/lib"):
            job.start()

    def test_edits_inside_are_saved_reported_and_undone(self, job):
        job.start(lambda: write(job.path, {"vendor/lib/built": ""}))
        checkpoint = job.save({"vendor/lib/inner/inner.c": "edited", "vendor/lib/new.c": "new"})
        outer, inner = (note.split()[-1] for note in checkpoint.unsaved)
        assert (content(checkpoint, "new.c", outer), content(checkpoint, "inner.c", inner)) == (
            "new",
            "edited",
        )
        assert (job.path / "vendor/lib/inner/inner.c").read_text() == "inner"
        assert (job.path / "vendor/lib/built").exists()
        assert job.save(attempt="2").unsaved == []

    def test_one_that_is_not_to_be_updated_stays_empty_whatever_an_agent_writes(self, job):
        wanted = (job.repository / ".gitmodules").read_text()
        commit(job.repository, {".gitmodules": f"{wanted}update = none\n"})
        job.start()
        checkpoint = job.save({".gitmodules": wanted, "vendor/lib/file": "work"})
        assert content(checkpoint, "file", checkpoint.unsaved[0].split()[-1]) == "work"
        assert list((job.path / "vendor/lib").iterdir()) == []

    def test_a_check_cannot_remove_one_and_an_agent_can(self, job):
        job.start()
        shutil.rmtree(job.path / "vendor")
        job.provider.discard(job.place)
        assert (job.path / "vendor/lib/inner/inner.c").exists()
        shutil.rmtree(job.path / "vendor")
        assert job.save().change.paths == ["vendor/lib"]


class TestLargeFiles:
    @pytest.fixture
    def job(self, job):
        need(shutil.which("git-lfs"), "git-lfs")
        git(job.repository, "lfs", "install", "--local")
        commit(job.repository, {".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights"})
        return job

    def test_they_are_filled_and_new_ones_are_delivered(self, job):
        prepared = job.start()
        assert (job.path / "model.bin").read_text() == "weights"
        (job.path / "model.bin").touch()
        environ = {**job.place.environ, **prepared.env, "TMPDIR": job.place.environ["HOME"]}
        assert subprocess.check_output(["git", "status", "--short"], cwd=job.path, env=environ) == b""
        assert content(job.save({"new.bin": "more weights"}), "new.bin").startswith("version https://git-lfs")
        git(job.repository, "switch", "--detach", job.deliver())
        assert (job.repository / "new.bin").read_text() == "more weights"

    def test_they_move_between_runners(self, job, job_on, tmp_path):
        git(tmp_path, "init", "--bare", "private")
        job.change(workspace=Workspace(remote=str(tmp_path / "private"))).start()
        job.save({"new.bin": "more weights"})
        job.provider.publish(job.place)
        second = job_on(job.repository, "second").change(**dict(job.site))
        second.start()
        assert {each.read_text() for each in second.path.glob("*.bin")} == {"weights", "more weights"}

    def test_they_are_found_from_a_linked_worktree(self, job, job_on, tmp_path):
        git(job.repository, "worktree", "add", tmp_path / "linked")
        linked = job_on(tmp_path / "linked")
        delivers(linked)
        assert (linked.path / "model.bin").read_text() == "weights"

    def test_a_secret_in_one_blocks_delivery(self, job):
        job.start()
        job.save({"new.bin": "hunter2-hunter2"})
        with pytest.raises(WorkspaceError, match=r"new\.bin"):
            job.deliver("hunter2-hunter2")

    def test_missing_content_is_refused_up_front(self, job):
        shutil.rmtree(job.repository / ".git/lfs/objects")
        with pytest.raises(WorkspaceError, match="git lfs fetch"):
            job.start()
