"""What the gateway asks a runner over request/reply. None of it is stored or enters the stream."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from workcore.contracts.base import Model, Name, Text
from workcore.contracts.events.attempts import AttemptId, Site
from workcore.contracts.evidence import Artifact

MAX_CHUNK_BYTES = 256 * 1024


class Binary(Model):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class ReadLog(Model):
    """An attempt's native output, with secrets masked. For a shell, this is its terminal."""

    type: Literal["log"] = "log"
    workid: str
    attempt: AttemptId
    offset: int = 0
    wait: float = 0
    """Seconds to wait for more while the attempt is live."""


class ReadDiff(Model):
    type: Literal["diff"] = "diff"
    project: Name
    base: str
    head: str
    offset: int = 0


class ReadArtifact(Model):
    type: Literal["artifact"] = "artifact"
    project: Name
    artifact: Artifact
    offset: int = 0


class ReadActivity(Model):
    """One line on what the live attempt is doing."""

    type: Literal["activity"] = "activity"
    workid: str


class TypeInShell(Binary):
    type: Literal["shell"] = "shell"
    workid: str
    attempt: AttemptId
    keys: bytes = b""
    size: tuple[int, int] | None = None
    """Columns and rows."""


class Audit(Model):
    """Compare the ledger's references with Git as it is now."""

    type: Literal["audit"] = "audit"
    site: Site
    artifacts: list[Artifact] = []


Query = Annotated[
    ReadLog | ReadDiff | ReadArtifact | ReadActivity | TypeInShell | Audit, Field(discriminator="type")
]


class Reply(Binary):
    problem: Text | None = None
    """Why the runner cannot answer, such as a log that retention has removed."""
    data: bytes = b""
    """At most `MAX_CHUNK_BYTES`; ask again from the offset after it until `complete`."""
    complete: bool = True
    branch_tip: str | None = None
    """For an audit: where the Work's branch points, or None if it is gone."""
    damaged: list[Text] = []
    """For an audit: a sentence on each artifact that is gone or whose digest differs."""
