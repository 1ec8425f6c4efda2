"""A space at a glance: its runners, cool-downs and stuck clean-ups."""

from datetime import datetime

from workcore.contracts.capabilities import Can
from workcore.contracts.envelope import Event
from workcore.contracts.events import (
    CleanupRecovered,
    CleanupStuck,
    Data,
    ProfileCooled,
    RunnerLost,
    RunnerReported,
)
from workcore.contracts.identity import WorkId
from workcore.contracts.views import Cooldown, Overview, RunnerView, StuckCleanup
from workcore.runtime.decider import State

REMEMBERED_CLEANUPS = 200


class Board(State):
    overview: Overview = Overview(space="")
    runners: dict[str, tuple[int, RunnerView]] = {}
    lost_at: dict[str, int] = {}
    cooldowns: dict[str, Cooldown] = {}
    cleanups: dict[str, tuple[datetime, StuckCleanup | None]] = {}
    """The latest word on each generation whose clean-up was ever stuck."""


def decide(board: Board, event: Event[Data], now: datetime, _: None) -> None:
    match data := event.data:
        case RunnerReported() if data.revision > board.runners.get(data.runner, (-1,))[0]:
            board.runners[data.runner] = (data.revision, _runner(data, event.time))
        case RunnerLost():
            board.lost_at[data.runner] = max(data.revision, board.lost_at.get(data.runner, -1))
        case ProfileCooled():
            board.cooldowns[data.account] = Cooldown(profile=data.profile, until=data.until)
        case CleanupStuck() | CleanupRecovered() if workid := event.workid or data.work:
            stuck = StuckCleanup(key=WorkId.parse(workid).key, reason=data.reason)
            if board.cleanups.get(workid, (event.time,))[0] <= event.time:
                board.cleanups[workid] = (event.time, stuck if isinstance(data, CleanupStuck) else None)
            # Those that have recovered make room first.
            latest = sorted(board.cleanups.items(), key=lambda item: (item[1][1] is not None, item[1][0]))
            board.cleanups = dict(latest[-REMEMBERED_CLEANUPS:])

    board.cooldowns = {account: each for account, each in board.cooldowns.items() if each.until > now}
    board.overview = Overview(
        space=event.space,
        runners=[
            view.model_copy(update={"state": "lost"}) if revision <= board.lost_at.get(name, -1) else view
            for name, (revision, view) in sorted(board.runners.items())
        ],
        cooldowns=list(board.cooldowns.values()),
        stuck=[stuck for _, stuck in board.cleanups.values() if stuck],
    )


def _runner(report: RunnerReported, time: datetime) -> RunnerView:
    holding = [
        sandbox.name
        for sandbox in report.offer.sandboxes
        if any(each.name == Can.WRITE_CONFINED and each.support == "exact" for each in sandbox.capabilities)
    ]
    return RunnerView(
        name=report.runner,
        state="draining" if report.draining else "up",
        slots=report.slots,
        busy=report.busy,
        labels=report.offer.labels,
        sandboxes=holding,
        seen_at=time,
    )
