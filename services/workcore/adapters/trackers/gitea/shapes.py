"""The parts of Gitea's documents that are read."""

from pydantic import AliasPath, AwareDatetime, Field

from workcore.contracts import signals
from workcore.contracts.base import Model, Text
from workcore.providers.tracker import Hosting


class User(Model):
    id: int
    login: Text

    @property
    def person(self) -> signals.Person:
        # Gitea's own accounts, such as that of Actions, have negative ids.
        return signals.Person(login=self.login.lower(), bot=self.id < 0)


class Label(Model):
    name: Text


class Repository(Model):
    full_name: str
    default_branch: str = ""
    private: bool = False
    owner_is: str = Field("", validation_alias=AliasPath("owner", "visibility"))
    clone_url: str | None = None

    @property
    def hosting(self) -> Hosting:
        if self.private or self.owner_is == "private":
            return Hosting("private", self.clone_url)
        return Hosting("internal" if self.owner_is == "limited" else "public", self.clone_url)


class Issue(Model):
    number: int
    title: Text
    body: Text
    html_url: Text
    state: str
    user: User | None = None
    labels: list[Label] | None = None
    updated_at: AwareDatetime
    pull_request: object = None

    @property
    def translated(self) -> signals.Issue:
        return signals.Issue(
            title=self.title,
            body=self.body,
            url=self.html_url,
            labels=[label.name for label in self.labels or []],
            open=self.state == "open",
            author=self.user.person if self.user else None,
            updated_at=self.updated_at,
        )


class Branch(Model):
    label: str
    """Its name. `ref` turns into `refs/pull/...` once the branch is deleted."""
    sha: str
    repo_id: int


class Pull(Model):
    number: int
    html_url: Text
    state: str
    head: Branch
    base: Branch

    @property
    def own_branch(self) -> str | None:
        """None for a fork's, which may have any name."""
        return self.head.label if self.head.repo_id == self.base.repo_id else None


class Comment(Model):
    id: int
    user: User | None = None
    body: Text = ""
    html_url: Text = ""
    created_at: AwareDatetime


class Entry(Comment):
    """A line of an issue's timeline."""

    type: str
    updated_at: AwareDatetime
    label: Label | None = None
    assignee: User | None = None
    removed_assignee: bool = False
    review_id: int = 0


class Review(Model):
    state: str
    comments_count: int = 0


class LineComment(Comment):
    path: Text
    position: int = 0
    original_position: int = 0

    @property
    def located(self) -> str:
        return f"{self.path}:{self.position or self.original_position}: {self.body}"


class Status(Model):
    id: int
    status: str
    context: Text = ""
    description: Text = ""
    target_url: Text = ""
    updated_at: AwareDatetime


class Job(Model):
    """Or a run of jobs."""

    id: int
    html_url: str


class Jobs(Model):
    jobs: list[Job] | None = None


class Runs(Model):
    workflow_runs: list[Job] | None = None


class Permission(Model):
    permission: str


class Hook(Model):
    repository: Repository | None = None
    action: str = ""
    issue: Issue | None = None
    pull_request: Pull | None = None
    state: str = ""
    """Of a commit status."""
