"""A space as a whole: its configuration and its overview."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path

from workcore.contracts.base import Name
from workcore.contracts.config import Config
from workcore.contracts.events import ConfigAccepted, ConfigApplied
from workcore.contracts.views import Applied, Overview
from workcore.gateway.callers import OWNER, Caller, Calling
from workcore.gateway.parts import Decoded, Gateway, Parts

router = APIRouter(prefix="/v1", tags=["space"])

ProjectInPath = Annotated[Name, Decoded, Path()]


@router.get("/status")
async def overview(caller: Calling, parts: Parts) -> Overview:
    overview, now = await parts.views.overview(caller.space), datetime.now(UTC)
    return overview.model_copy(
        update={"cooldowns": [each for each in overview.cooldowns if each.until > now]}
    )


@router.put("/space")
async def apply_to_space(config: Config, caller: Calling, parts: Parts) -> Applied:
    """The space's members, and the defaults of all its projects."""
    return await _apply(parts, caller, None, config)


@router.put("/projects/{project}")
async def apply_to_project(project: ProjectInPath, config: Config, caller: Calling, parts: Parts) -> Applied:
    """Works that are open keep the configuration that they have."""
    return await _apply(parts, caller, project, config)


@router.put("/projects/{project}/environment", status_code=204)
async def share_environment(
    project: ProjectInPath, environ: dict[str, str], caller: Calling, parts: Parts
) -> None:
    """Embedded only: the variables that the project's `env:` secrets are read from. They stay in memory."""
    if not parts.host.settings.embedded or caller.actor != OWNER:
        raise HTTPException(403, "A server reads secrets from its runners' own environment; set them there.")
    await parts.host.environments.share(project, environ)


async def _apply(parts: Gateway, caller: Caller, project: str | None, config: Config) -> Applied:
    reason = f"{caller.actor.name} offers a configuration."
    offer = ConfigApplied(actor=caller.actor, project=project, config=config, reason=reason)
    answer = await parts.desk.ask(caller, offer, None)
    return Applied(changed=isinstance(answer.data, ConfigAccepted) and answer.data.changed)
