"""A runner whose providers do nothing: every order is answered at once, with reports of the usual size."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager

from workcore.contracts import events
from workcore.contracts.capabilities import Can, Capability, Offer, Provider
from workcore.contracts.envelope import Address, caused_by, new_event, orders_for, stable_id
from workcore.contracts.events.attempts import AgentTask
from workcore.contracts.evidence import Artifact, ArtifactType, Change, Checkpoint, Claim, Session, Usage
from workcore.runtime.host import Host
from workcore.runtime.letters import Heard

NAME = "idle"
SERVICE = f"runner/{NAME}"
ABLE = Provider(name="idle", capabilities=[Capability(name=name, support="exact") for name in Can])
BASE = "b" * 40


@asynccontextmanager
async def serve(host: Host, passes: Callable[[events.AttemptPlanned], bool] = bool) -> AsyncIterator[None]:
    async def obey(batch: list[Heard]) -> None:
        await host.bus.publish(
            *(
                caused_by(heard.event, report, service=SERVICE)
                for heard in batch
                for report in _reports(heard.event.data, passes)
            )
        )

    space, revision = host.settings.space, time.time_ns() // 1000
    offer = Offer(sandboxes=[ABLE])
    hello = events.RunnerReported(
        runner=NAME, boot=NAME, revision=revision, offer=offer, slots=1, interval=1e5
    )
    async with host.bus.hearing(f"runner-{space}-{NAME}", [orders_for(space, NAME)], obey):
        await host.bus.publish(new_event(hello, Address(space=space), service=SERVICE, key=str(revision)))
        yield


def _reports(order: events.Data, passes: Callable[[events.AttemptPlanned], bool]) -> Iterator[events.Data]:
    match order:
        case events.SurveyRequested():
            findings = {subject.id: ABLE for subject in order.subjects}
            yield events.RunnerSurveyed(runner=NAME, boot=NAME, revision=time.time_ns(), findings=findings)
        case events.AttemptPlanned(task=AgentTask() as task):
            yield events.AttemptStarted(runner=NAME, attempt=order.attempt, workspace="/idle", base=BASE)
            yield _ended(order, task, passes(order))
        case events.DeliveryRequested():
            yield events.DeliveryReported(runner=NAME, number=order.number, commit="d" * 40)
        case events.CleanupRequested():
            yield events.CleanupReported(runner=NAME, number=order.number, removed=order.resources)


def _ended(order: events.AttemptPlanned, task: AgentTask, passed: bool) -> events.AttemptEnded:
    writes = task.role.access == "write"
    checkpoint = order.site.checkpoint
    if checkpoint is None or writes:
        name = stable_id(task.handoff.workid, order.attempt).ljust(40, "0")
        change = Change(files=1, insertions=3, paths=["invoice.py"]) if writes else Change()
        checkpoint = Checkpoint(base=BASE, commit=name, tree=name, ref=name, mirror="/idle", change=change)
    kinds: list[ArtifactType] = ["report", "plan"] if task.role_name == "plan" else ["report"]
    return events.AttemptEnded(
        runner=NAME,
        attempt=order.attempt,
        outcome="passed" if passed else "failed",
        checkpoint=checkpoint,
        changed=writes,
        claim=Claim(verdict="pass" if passed else "fail", summary="Nothing was asked of a model."),
        artifacts=[
            Artifact(
                type=kind, uri=f"git:{BASE}", digest="a" * 64, size=1, producer=order.attempt, revision=BASE
            )
            for kind in kinds
        ],
        session=Session(id=order.attempt, resumable=True, workspace="/idle"),
        usage=Usage(input_tokens=1, output_tokens=1),
    )
