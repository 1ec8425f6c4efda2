"""The end of a Work on this runner: its delivery, and its clean-up."""

import logging

from workcore.adapters.runner.git.disk import erase
from workcore.adapters.runner.station import Station
from workcore.contracts.base import clean, shorten
from workcore.contracts.envelope import Event
from workcore.contracts.events import (
    CleanupReported,
    CleanupRequested,
    Data,
    DeliveryReported,
    DeliveryRequested,
)
from workcore.contracts.events.life import Resource
from workcore.contracts.identity import WorkId
from workcore.providers.masking import Masker
from workcore.providers.secrets import SecretUnavailable
from workcore.providers.workspace import BranchMoved, WorkspaceError

REASON_BYTES = 4000

log = logging.getLogger(__name__)


async def deliver(station: Station, order: Event[Data], request: DeliveryRequested) -> DeliveryReported:
    if stopped := station.journal.why_stopped(order):
        return DeliveryReported(runner=station.name, number=request.number, reason=stopped)
    site, work = request.site, order.work
    commit, moved, secrets = None, False, set[str]()
    try:
        secrets = await station.secrets.known(site.project, work.key, complete=True)
        place = station.place(site.project, work)
        commit = await station.patiently(station.workspaces.deliver, place, site, request.message, secrets)
        reason = f"The branch {site.branch} holds the change."
    except SecretUnavailable as error:
        reason = f"The change cannot be searched for a secret that this Work was given: {error}"
    except Exception as error:
        moved, reason = isinstance(error, BranchMoved), Masker(secrets).mask(_cause(error))
    return DeliveryReported(
        runner=station.name, number=request.number, commit=commit, moved=moved, reason=reason
    )


async def clean_up(station: Station, work: WorkId, request: CleanupRequested) -> CleanupReported:
    """Only this generation's own paths are touched. Nothing here waits for free space: it makes some."""
    place = station.place(request.project, work)
    removed: list[Resource] = []
    saved, reason = None, ""
    try:
        if "logs" in request.resources:
            await station.run(erase, station.folders.logs(work))
            removed.append("logs")
        if "workspace" in request.resources:
            saved = await station.run(station.workspaces.remove, place)
            await station.run(erase, station.folders.homes(work))
            removed.append("workspace")
        if "checkpoints" in request.resources:
            await station.run(station.workspaces.forget, place)
            await station.journal.forget_reports(str(work))
            removed.append("checkpoints")
    except Exception as error:
        reason = _cause(error)
    if saved:
        log.warning("what %s held beyond its checkpoint is saved as %s", place.path, saved)
    return CleanupReported(
        runner=station.name,
        number=request.number,
        work=request.work,
        removed=removed,
        saved=saved,
        reason=reason,
    )


def _cause(error: Exception) -> str:
    if not isinstance(error, WorkspaceError):
        log.error("an order met an unexpected error", exc_info=error)
    return shorten(clean(str(error) or repr(error)), REASON_BYTES)
