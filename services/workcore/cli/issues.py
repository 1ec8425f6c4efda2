"""What `run` does differently where a tracker or a forge is involved."""

import re

from workcore.contracts.config import Config
from workcore.contracts.connections import forge_of
from workcore.contracts.events.requests import Request


def names_an_issue(request: Request) -> bool:
    """An objective that is nothing but an address, which a sandboxed agent could not even open."""
    return re.fullmatch(r"https?://\S+", request.objective) is not None


def starts_on_the_forge(request: Request, config: Config) -> bool:
    """Its branch is pushed there, so a local base would publish commits that nobody pushed."""
    return forge_of(config) is not None and not request.rehearsal
