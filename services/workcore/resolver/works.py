"""One state per key: a request opens or joins, a steering is numbered, and the end may open the next."""

from collections.abc import Sequence
from datetime import datetime

from workcore.contracts.config_rules import unknown
from workcore.contracts.envelope import Event
from workcore.contracts.events import (
    Data,
    SteeringRequested,
    WorkFinished,
    WorkJoined,
    WorkOpened,
    WorkRebound,
    WorkRejected,
    WorkRequested,
    WorkSteered,
)
from workcore.contracts.events.requests import Choices, Inheritance, Origin, RejectionCode
from workcore.contracts.handoff import Note
from workcore.contracts.identity import Actor, WorkId, slug
from workcore.contracts.resolution import Objective, Resolution
from workcore.resolver.layers import Unresolvable, resolve
from workcore.resolver.space import Space
from workcore.runtime.decider import Addressed, Decisions, State

MAX_SAID_BYTES = 150_000
"""All that people add to one Work reaches every prompt, and must fit in an event beside the objective."""


class Work(State):
    generation: int = 0
    project: str = ""
    objective: Objective = Objective(text="")
    choices: Choices = Choices()
    origin: Origin | None = None
    revision: int = 1
    guests: list[str] = []
    steerings: int = 0
    reopeners: list[WorkSteered] = []
    """This generation's `say` and `retry`, in case it ends before it has acted on them."""
    said_bytes: int = 0
    ending: str | None = None
    inheritance: Inheritance = Inheritance()

    def address(self, data: Data) -> Addressed:
        assert self.about and self.about.subject
        workid = WorkId(self.about.space, self.about.subject, self.generation)
        return Addressed(data, workid.key, str(workid))


class Rejection(Exception):
    def __init__(self, code: RejectionCode, reason: str) -> None:
        self.code, self.reason = code, reason


def decide(work: Work, event: Event[Data], now: datetime, space: Space) -> Decisions:
    data = event.data
    if isinstance(data, WorkFinished):
        if event.work.generation == work.generation:
            yield from _finish(work, data, space)
        return
    assert isinstance(data, WorkRequested | SteeringRequested)
    try:
        yield from (
            _request(work, data, space) if isinstance(data, WorkRequested) else _steer(work, data, space)
        )
    except Rejection as rejection:
        yield WorkRejected(actor=data.actor, code=rejection.code, reason=rejection.reason)


def _request(work: Work, request: WorkRequested, space: Space) -> Decisions:
    _require_executor(space, request.actor, request.project or work.project or _only_project(space))
    if work.generation:
        if request.project not in (None, work.project):
            raise Rejection(
                "conflict", f"This key belongs to a Work of project {work.project}; choose another."
            )
        reason = f"{request.actor.name} asked again, and joined this {work.ending or 'open'} Work."
        yield work.address(WorkJoined(actor=request.actor, reason=reason))
        return

    project = request.project or _only_project(space)
    if project is None:
        raise Rejection(
            "invalid", f"Name a `project`; this space has {', '.join(space.projects) or 'none yet'}."
        )
    choices = Choices(**{name: getattr(request, name) for name in Choices.model_fields})
    resolution = _resolve(space, project, choices, [])
    work.project, work.choices = project, choices
    work.objective = Objective(text=request.objective, acceptance=request.acceptance)
    yield _open(work, request.actor, resolution, f"{request.actor.name} asked for it")


def _steer(work: Work, steering: SteeringRequested, space: Space) -> Decisions:
    actor, action = steering.actor, steering.action
    _require_executor(space, actor, work.project)
    if not work.generation:
        raise Rejection("not_found", "No Work has this key; `workcore ls` lists them.")
    _require_complete(work, steering)
    said = len((steering.text or "").encode())

    if work.ending:
        if action not in ("say", "retry"):
            raise Rejection("conflict", f"This Work is already {work.ending}; `retry` or `say` continues it.")
        yield _reopen(work, [steering], space)
        work.said_bytes += said
        return

    if action in ("retry", "handoff"):
        guests = [*work.guests, *([steering.profile] if steering.profile else [])]
        resolution = _resolve(space, work.project, work.choices, guests)
        work.revision, work.guests = work.revision + 1, resolution.guests
        reason = f"{actor.name}'s `{action}` takes the configuration as it is now."
        yield work.address(WorkRebound(revision=work.revision, resolution=resolution, reason=reason))

    work.steerings += 1
    work.said_bytes += said
    steered = WorkSteered(
        **steering.model_dump(exclude={"reason"}),
        number=work.steerings,
        revision=work.revision,
        reason=f"{actor.name} may steer this Work, and asked for `{action}`.",
    )
    if action in ("say", "retry"):
        work.reopeners.append(steered)
    yield work.address(steered)


def _finish(work: Work, finished: WorkFinished, space: Space) -> Decisions:
    work.open, work.ending, work.inheritance = False, finished.status, finished.inheritance
    unheard = [steering for steering in work.reopeners if steering.number > finished.heard]
    work.reopeners = []
    if unheard:
        try:
            yield _reopen(work, unheard, space)
        except Rejection as rejection:
            yield WorkRejected(actor=unheard[-1].actor, code=rejection.code, reason=rejection.reason)


def _reopen(work: Work, steerings: Sequence[SteeringRequested | WorkSteered], space: Space) -> Addressed:
    # Whoever continues one sibling has chosen it, so it does not wait to be picked again.
    choices = work.choices.model_copy(update={"group": None})
    resolution = _resolve(space, work.project, choices, [])
    work.choices = choices
    memory = work.inheritance.memory
    said = [Note(by=each.actor.name, text=each.text, at=0) for each in steerings if each.text]
    memory = memory.model_copy(update={"messages": [*memory.messages, *said]})
    work.inheritance = work.inheritance.model_copy(update={"memory": memory})
    last = steerings[-1]
    return _open(work, last.actor, resolution, f"{last.actor.name}'s `{last.action}` continues the Work")


def _open(work: Work, actor: Actor, resolution: Resolution, why: str) -> Addressed:
    assert work.about and work.about.subject
    opened = WorkOpened(
        actor=actor,
        objective=work.objective,
        choices=work.choices,
        branch=f"workcore/{slug(work.about.subject)}",
        resolution=resolution,
        origin=work.origin,
        inheritance=work.inheritance,
        reason=f"{why}, with flow {resolution.flow.name} of project {work.project} as configured now.",
    )
    work.generation += 1
    work.open, work.ending, work.revision, work.guests, work.steerings = True, None, 1, [], 0
    return work.address(opened)


def _resolve(space: Space, project: str, choices: Choices, guests: list[str]) -> Resolution:
    if project not in space.projects:
        raise Rejection("not_found", unknown("project", project, space.projects))
    try:
        return resolve(project, space.own.config, space.projects[project].config, choices, guests)
    except Unresolvable as error:
        raise Rejection("invalid", str(error)) from error


def _only_project(space: Space) -> str | None:
    return next(iter(space.projects)) if len(space.projects) == 1 else None


def _require_executor(space: Space, actor: Actor, project: str | None) -> None:
    if not space.allows(actor, "executor", project):
        remedy = "an admin can list them under `members` with `role: executor`"
        raise Rejection("forbidden", f"{actor.name} may not start or steer Works here; {remedy}.")


def _require_complete(work: Work, steering: SteeringRequested) -> None:
    needed = {"say": "text", "handoff": "profile", "approve": "approval", "deny": "approval"}.get(
        steering.action
    )
    if needed and not (getattr(steering, needed) or "").strip():
        raise Rejection("invalid", f"`{steering.action}` needs a `{needed}`; give one.")
    if work.choices.rehearsal and steering.action != "cancel":
        raise Rejection("conflict", "This was only a rehearsal; run `workcore check` again instead.")
    if steering.text and work.said_bytes + len(steering.text.encode()) > MAX_SAID_BYTES:
        reason = f"All messages to one Work may have {MAX_SAID_BYTES:,} bytes; start a new Work for more."
        raise Rejection("invalid", reason)
