"""The handoff: the versioned, provider-neutral record that every attempt starts from."""

from typing import Literal, Self

from workcore.contracts.base import Model, Text, digest
from workcore.contracts.evidence import Artifact, Change, Outcome, Todo
from workcore.contracts.resolution import Objective


class Note(Model):
    """Something that an agent or a person said."""

    by: Text
    text: Text
    at: int
    """How many launches the generation had seen. A resumed session is sent only later entries."""


class Progress(Model):
    """One earlier attempt or check."""

    attempt: str
    at: int
    who: Text
    outcome: Outcome
    changed: bool = False
    """A fact: whether it changed the tree."""
    summary: Text = ""
    """A claim, where an agent made it."""


class Omitted(Model):
    """How many older entries were left out for size. `workcore show` lists them all."""

    progress: int = 0
    decisions: int = 0
    open_questions: int = 0


class Memory(Model):
    """What a Work has learned. It passes from attempt to attempt, and to the next generation."""

    messages: list[Note] = []
    """What people added to the objective. These are constraints, and are never cut."""
    plan: Artifact | None = None
    findings: list[Artifact] = []
    """The open findings: a reviewer's notes, or the log of a failed check."""
    progress: list[Progress] = []
    todo: list[Todo] = []
    decisions: list[Note] = []
    open_questions: list[Note] = []
    evidence: list[Artifact] = []
    omitted: Omitted = Omitted()


class Handoff(Model):
    version: Literal[1] = 1
    workid: str
    attempt: str
    role: str
    reason: Text
    objective: Objective
    memory: Memory
    base: str | None
    """Unknown until the runner has prepared the first workspace."""
    head: str | None
    change: Change
    next_action: Text
    done_when: Text
    digest: str = ""

    def sealed(self) -> Self:
        """This record, with the digest of all its other fields."""
        return self.model_copy(update={"digest": digest(self.model_dump(mode="json", exclude={"digest"}))})
