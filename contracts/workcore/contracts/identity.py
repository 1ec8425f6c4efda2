"""How a Work, and whoever asks for it, is named."""

import hashlib
import re
import unicodedata
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator

from workcore.contracts.base import Model, Text

DEFAULT_SPACE = "default"
MAX_KEY_CHARACTERS = 200

MemberRole = Literal["viewer", "executor", "admin"]


def checked_key(key: str) -> str:
    """The key in its one spelling (NFC, no outer spaces), or a ValueError that says what to change."""
    key = unicodedata.normalize("NFC", key).strip()
    if not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise ValueError(f"a key has 1 to {MAX_KEY_CHARACTERS} characters; choose one such as fix-rounding")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in key):
        raise ValueError("a key is one line of text without control characters; remove them")
    return key


Key = Annotated[str, AfterValidator(checked_key)]


def slug(text: str) -> str:
    """The text itself if it is safe as a file name and as one part of a ref; else a unique safe form."""
    safe = re.sub(r"\W+", "-", text).strip("-").encode()[:80].decode(errors="ignore")
    if safe == text:
        return text
    return f"{safe or 'work'}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def mint_key(objective: str, request_id: str) -> str:
    """A readable key for a request that has none. The same request always gets the same key."""
    words = "-".join(re.findall(r"[^\W_]+", objective[:200].lower())[:4])[:24].strip("-")
    suffix = hashlib.sha256(request_id.encode()).hexdigest()[:8]
    return unicodedata.normalize("NFC", f"{words or 'work'}-{suffix}")


class WorkId(NamedTuple):
    """One generation of one Work. As text it is `space/key/generation`; the key may hold slashes."""

    space: str
    key: str
    generation: int

    def __str__(self) -> str:
        return f"{self.space}/{self.key}/{self.generation}"

    @classmethod
    def parse(cls, text: str) -> Self:
        space, _, rest = text.partition("/")
        key, _, generation = rest.rpartition("/")
        return cls(space, key, int(generation))


class Actor(Model):
    """Who asks, as established by the edge that they came through; never by their own claim."""

    name: Text
    """A member's name, or a tracker identity such as `github:octocat`."""
    vouched: MemberRole | None = None
    """A role that the edge itself confirmed: the owner's token, or write access on the tracker."""
