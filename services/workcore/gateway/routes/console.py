"""The console: its files, its sign-in, and the documents that are shaped for its pages."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, get_args

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from workcore.contracts.config import PRESETS, Config
from workcore.contracts.config_rules import flow_names
from workcore.contracts.console import (
    Board,
    ConsoleSession,
    Lane,
    ProfileEntry,
    ProjectEntry,
    SignInCode,
    Whoami,
)
from workcore.contracts.views import ENDINGS, Awaited, Status, WorkSummary
from workcore.gateway import sessions
from workcore.gateway.callers import Calling
from workcore.gateway.parts import Parts
from workcore.gateway.routes.works import Filter

router = APIRouter(tags=["console"])

FOLDER = Path(__file__).parent.parent / "console"
# Not left to the system's own table, since a browser runs a module only if its type is right.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
FILES = {
    path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES
}
OF_A_PERSON = tuple(each for each in get_args(Awaited) if WorkSummary(key="", awaits=each).needs_person)
BY_ITSELF = tuple(each for each in get_args(Awaited) if each not in OF_A_PERSON)
# Statuses, and what is awaited. Asked for one by one, so that many of one kind never crowd out another.
KINDS = [
    (("blocked",), None),
    (("waiting",), OF_A_PERSON),
    (("waiting",), BY_ITSELF),
    (("queued",), None),
    (("running",), None),
    (ENDINGS, None),
]


@router.get("/", include_in_schema=False)
async def page() -> Response:
    return FileResponse(FOLDER / "index.html")


@router.get("/console/{name:path}", include_in_schema=False)
async def file(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404, "The console has no such file; it starts at /.")
    return FileResponse(FILES[name], media_type=MEDIA_TYPES[FILES[name].suffix])


@router.post("/v1/console/codes")
async def offer_code(request: Request, caller: Calling, parts: Parts) -> SignInCode:
    """A code that signs one browser in as the caller, at `/#/sign-in?code=CODE`."""
    token = request.headers["authorization"].partition(" ")[2].strip()
    # The space too, as the owner's token is of every space.
    session = sessions.seal(parts.host.settings, f"{caller.space} {token}")
    return await sessions.offer(parts.host.bus, session)


@router.post("/v1/console/sessions")
async def redeem_code(code: Annotated[str, Body(embed=True, max_length=100)], parts: Parts) -> ConsoleSession:
    """Needs no token: the code stands for one."""
    if (session := await sessions.redeem(parts.host.bus, code)) is None:
        raise HTTPException(
            403, "This link was used already, or has expired; run `workcore ui` for a new one."
        )
    return ConsoleSession(session=session)


@router.get("/v1/console/whoami")
async def whoami(caller: Calling) -> Whoami:
    return Whoami(name=caller.actor.name, space=caller.space, now=datetime.now(UTC))


@router.get("/v1/board")
async def board(
    caller: Calling,
    parts: Parts,
    status: Status | None = None,
    project: Filter = None,
    search: Filter = None,
    limit: Annotated[int, Query(ge=1, le=1000, description="For each lane.")] = 25,
) -> Board:
    """The newest Works in lanes. What needs a person comes first."""
    found: dict[str, WorkSummary] = {}  # By key, since a Work may move on between two questions.
    for statuses, awaits in KINDS:
        if status is None or status in statuses:
            equal = {"status": status or statuses, "awaits": awaits, "project": project}
            newest = await parts.views.page(caller.space, equal, search, limit + 1, None)
            found |= {work.key: work for work in newest.works}
    lanes: dict[str, list[WorkSummary]] = {name: [] for name in Board.model_fields}
    for work in sorted(found.values(), key=lambda work: work.opened_at or datetime.now(UTC), reverse=True):
        lanes[_lane_of(work)].append(work)
    return Board(**{name: Lane(works=each[:limit], more=len(each) > limit) for name, each in lanes.items()})


@router.get("/v1/catalog")
async def catalog(caller: Calling, parts: Parts) -> list[ProjectEntry]:
    """The projects, each with the flows and profiles that a request may choose."""
    roster = await parts.rosters.of(caller.space)
    return [
        _project(name, roster.own.config, roster.projects[name].config) for name in sorted(roster.projects)
    ]


def _lane_of(work: WorkSummary) -> str:
    if work.finished:
        return "finished"
    if work.needs_person:
        return "needs_person"
    return "running" if work.status == "running" else "waiting"


def _project(name: str, *layers: Config) -> ProjectEntry:
    profiles = {each: ProfileEntry(name=each, harness=each, configured=False) for each in PRESETS}
    for layer in layers:
        for each, profile in layer.profiles.items():
            below = profiles.get(each, ProfileEntry(name=each))
            harness = None if profile.command else profile.harness or below.harness
            profiles[each] = ProfileEntry(name=each, harness=harness, model=profile.model or below.model)
    flows = dict.fromkeys(flow for layer in layers for flow in flow_names(layer))
    return ProjectEntry(name=name, flows=list(flows), profiles=list(profiles.values()))
