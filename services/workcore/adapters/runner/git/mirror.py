"""A project's bare mirror, and the other repositories that it fetches from and pushes to."""

import fcntl
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from workcore.adapters.runner.git.disk import erase
from workcore.adapters.runner.git.process import Git, GitFailed, presentable
from workcore.contracts.config import Secret
from workcore.contracts.identity import WorkId, slug
from workcore.providers.secrets import SecretUnavailable, reveal
from workcore.providers.tools import Tools
from workcore.providers.workspace import WorkspaceError

# All worktrees share this file, so the mirror says that it is bare in a file of its own.
_CONFIG = """\
[core]
    repositoryFormatVersion = 1
    bare = false
    logAllRefUpdates = false
    safecrlf = false
    fsync = committed
    fsyncMethod = batch
[extensions]
    worktreeConfig = true
"""
LATEST = "refs/workcore/latest"
"""Outlives every Work, so that the next fetch brings only what is new."""
_TOKEN_HELPER = """!f() { printf 'username=x-access-token\\npassword=%s\\n' "$WORKCORE_GIT_TOKEN"; }; f"""


def work_refs(work: WorkId) -> str:
    return f"refs/workcore/works/{slug(f'{work.space}/{work.key}')}"


def generation_refs(work: WorkId) -> str:
    return f"{work_refs(work)}/{work.generation}"


def checkpoint_ref(work: WorkId, name: str, commit: str) -> str:
    """The commit is part of the name, so that no ref ever moves, whichever runner writes it."""
    return f"{generation_refs(work)}/checkpoints/{slug(name.replace('-', '_'))}-{commit[:12]}"


class Mirror:
    def __init__(self, folder: Path, tools: Tools) -> None:
        self.folder = folder
        self.tools = tools
        self.path = folder / "mirror.git"
        self.git = Git.sealed(tools.path).setting(GIT_DIR=self.path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def create(self, sample_id: str) -> None:
        """Make the mirror if it is missing, for object ids like the given one."""
        if self.path.exists():
            return
        with self.locked():
            if self.path.exists():
                return
            draft = self.folder / "mirror.new"
            erase(draft)
            object_format = "sha256" if len(sample_id) == 64 else "sha1"
            self.git.setting(GIT_DIR=draft, GIT_DEFAULT_REF_FORMAT="files").run(
                "init", "--bare", "--template=", f"--object-format={object_format}"
            )
            (draft / "info").mkdir()
            (draft / "config").write_text((draft / "config").read_text() + _CONFIG)
            (draft / "config.worktree").write_text("[core]\n    bare = true\n")
            # A file that violates its declared encoding would abort a whole checkpoint.
            (draft / "info/attributes").write_text("* !working-tree-encoding\n")
            draft.rename(self.path)

    def has(self, commit: str) -> bool:
        return self.git.run("cat-file", "-e", "--end-of-options", commit, check=False).returncode == 0

    def commit(self, tree: str, parent: str | None, message: str, author: str | None = None) -> str:
        git = self.git.setting(GIT_AUTHOR_NAME=author) if author else self.git
        return git.text("commit-tree", tree, *(["-p", parent] if parent else []), stdin=message.encode())

    def keep(self, ref: str, object_id: str) -> str:
        self.git.run("update-ref", ref, object_id)
        return ref

    def peer(self, url: str, token: Secret | None, environ: Mapping[str, str]) -> "Peer":
        user = Git.personal({**self.tools.environ, **environ, "PATH": self.tools.path})
        git = user.configured({"remote.peer.url": url})
        if token and (origin := re.match("(https?://)(?:[^/]*@)?([^/]+)", url)):
            try:
                git = git.setting(WORKCORE_GIT_TOKEN=reveal(token, environ))
            except SecretUnavailable as error:
                raise WorkspaceError(f"no token for {presentable(url)}: {error}") from None
            # The empty value drops the user's helpers, one of which might write the token to disk.
            helper = f"credential.{origin[1]}{origin[2]}.helper"
            git = git.configured({"credential.helper": ""}).configured({helper: _TOKEN_HELPER})
        return Peer(self, url, user, git.setting(GIT_DIR=self.path))


@dataclass(frozen=True)
class Peer:
    """Another repository. Its `git` runs in the mirror and knows it as the remote `peer`."""

    mirror: Mirror
    url: str
    user: Git
    git: Git

    def __str__(self) -> str:
        return presentable(self.url)

    @property
    def folder(self) -> Path | None:
        """Where it is, when it is on this host."""
        path = unquote(self.url.removeprefix("file://")) if self.url.startswith("file://") else self.url
        return Path(path) if path.startswith("/") else None

    def refs(self, *patterns: str) -> dict[str, str]:
        """Object ids by ref. Under `ref: HEAD` is the branch that HEAD names."""
        try:
            listing = self.git.text("ls-remote", "--symref", "--", "peer", *patterns)
        except GitFailed as error:
            raise WorkspaceError(
                f"cannot read the repository {self} ({error}); check its address and your access to it"
            ) from None
        found = {}
        for line in filter(None, listing.split("\n")):
            value, name = line.split("\t")
            found[f"ref: {name}" if value.startswith("ref: ") else name] = value.removeprefix("ref: ")
        return found

    def tip(self, branch: str) -> str | None:
        return self.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def fetch(self, *refspecs: str) -> None:
        fetch = ("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head")
        source = ("--no-recurse-submodules", "--", "peer", *refspecs)
        with self.mirror.locked():
            # Fetches take turns, so these are what a crash left. They would stop every later Work.
            for stale in ("shallow.lock", f"{LATEST}.lock"):
                (self.mirror.path / stale).unlink(missing_ok=True)
            try:
                self.git.run(*fetch, "--update-shallow", *source)
            except GitFailed:
                if not self.is_partial():
                    raise
                # A blobless clone can only give what it has checked out.
                self.git.run(*fetch, "--depth=1", *source)

    def is_partial(self) -> bool:
        if not (self.folder and self.folder.is_dir()):
            return False
        return bool(self.user.within(self.folder).settings(r"^remote\..*\.promisor$"))

    def push(self, *refspecs: str) -> None:
        options = ["--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
        if self.folder:
            # Whatever the user's config allows, a push never moves what they have checked out.
            guarded = "git -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack"
            options.append(f"--receive-pack={guarded}")
        self.git.configured({"advice.pushUpdateRejected": "false"}).run(
            "push", *options, "--", "peer", *refspecs
        )
