"""A steering gets its number; after the end, `say` and `retry` open the next generation."""

from workcore.contracts.events import SteeringRequested, WorkRebound, WorkSteered
from workcore.contracts.identity import Actor
from workcore.resolver import opening
from workcore.resolver.space import Space
from workcore.resolver.work import Rejection, Work
from workcore.runtime.decider import Decisions

_NEEDS = {"say": "text", "handoff": "profile", "approve": "approval", "deny": "approval"}


def require_executor(space: Space, actor: Actor, project: str | None) -> None:
    if not space.allows(actor, "executor", project):
        remedy = "an admin can list them under `members` with `role: executor`"
        raise Rejection("forbidden", f"{actor.name} may not start or steer Works here; {remedy}.")


def steer(work: Work, steering: SteeringRequested, space: Space, why: str | None = None) -> Decisions:
    actor, action = steering.actor, steering.action
    if not work.generation:
        raise Rejection("not_found", "No Work has this key; `workcore ls` lists them.")
    if (needed := _NEEDS.get(action)) and not (getattr(steering, needed) or "").strip():
        raise Rejection("invalid", f"`{action}` needs a `{needed}`; give one.")
    if work.choices.rehearsal and action != "cancel":
        raise Rejection("conflict", "This was only a rehearsal; run `workcore check` again instead.")
    said = opening.room_for(work, steering.text)

    if work.ending:
        if action not in ("say", "retry"):
            raise Rejection("conflict", f"This Work is already {work.ending}; `retry` or `say` continues it.")
        yield opening.reopen(work, [steering], space)
        return
    if action in ("retry", "handoff"):
        yield from _rebind(work, steering, space)

    work.steerings += 1
    work.said_bytes += said
    steered = WorkSteered(
        **steering.model_dump(exclude={"reason"}),
        number=work.steerings,
        revision=work.revision,
        reason=why or f"{actor.name} may steer this Work, and asked for `{action}`.",
    )
    if action in ("say", "retry"):
        work.reopeners.append(steered)
    if action == "retry":
        work.attended = work.generation
    if action == "cancel":
        work.cancelling, work.reopeners, work.tracked.next = True, [], None
    yield work.address(steered)


def _rebind(work: Work, steering: SteeringRequested, space: Space) -> Decisions:
    guests = [*work.guests, *([steering.profile] if steering.profile else [])]
    resolution = opening.resolved(space, work.project, work.choices, work.clones, guests)
    if opening.engine_of(resolution) != work.engine:
        cause = "The configuration now gives this flow to another engine, which cannot take over midway"
        raise Rejection("conflict", f"{cause}; `cancel` the Work, and then `retry` it.")
    work.revision, work.guests = work.revision + 1, resolution.guests
    reason = f"{steering.actor.name}'s `{steering.action}` takes the configuration as it is now."
    yield work.address(WorkRebound(revision=work.revision, resolution=resolution, reason=reason))
