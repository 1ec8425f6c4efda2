"""Who may do what in a space, and the tokens that its members hold."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import get_args

from workcore.contracts.base import Model
from workcore.contracts.config import Config
from workcore.contracts.identity import Actor, MemberRole

OWNER = Actor(name="owner", vouched="admin")
"""Whoever runs the deployment: an admin of every space."""

_RANKS = get_args(MemberRole)
_TOKEN = re.compile(r"wct\.([a-z0-9][a-z0-9_-]{0,62})\.[0-9a-f]{64}")


def holds(actor: Actor, needed: MemberRole, layers: Iterable[Config]) -> bool:
    """A role counts whether the edge vouched for it or a layer lists it. The last layer's entry wins."""
    members = {name: member for layer in layers for name, member in layer.members.items()}
    roles = [each.role for name, each in members.items() if actor.name in (name, *each.identities)]
    return any(_RANKS.index(role) >= _RANKS.index(needed) for role in [*roles, actor.vouched] if role)


class TokenView(Model):
    id: str
    member: str
    note: str = ""
    created_by: str
    created_at: datetime


class NewToken(TokenView):
    token: str
    """Shown this once. Only its hash is kept."""


def mint_token(space: str) -> str:
    return f"wct.{space}.{secrets.token_hex(32)}"


def space_of(token: str) -> str | None:
    found = _TOKEN.fullmatch(token)
    return found[1] if found else None


def hash_of(token: str) -> str:
    """A token has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def token_id(token_hash: str) -> str:
    return token_hash[:12]
