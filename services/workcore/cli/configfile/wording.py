"""pydantic's errors as one plain sentence for each place. No sentence repeats a value."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from pydantic import JsonValue, ValidationError
from pydantic_core import ErrorDetails

from workcore.cli.configfile.shapes import described, fields_of, shapes_at, words_of
from workcore.contracts.config import Secret
from workcore.contracts.config_rules import Problem, unknown
from workcore.contracts.literal_secrets import Location

_NAME = "a name of letters, digits, `_`, `.` and `-`"
# By the key that a value, or its list or mapping, stands under.
_PATTERNS: dict[str | int, str] = {
    "secret": "a reference such as env:NAME, file:PATH, keyring:SERVICE/USER or vault:MOUNT/PATH#FIELD",
    "env": "a variable's name of letters, digits and `_`",
    "network": "a host such as example.com, *.example.com or example.com:8443, without scheme or path",
}


def worded(error: ValidationError, written: JsonValue) -> Iterator[tuple[Location, Problem]]:
    """Each problem, with the place whose line to give."""
    located = [(_place(detail, written), detail) for detail in error.errors(include_url=False)]
    # A union fails once for each alternative. The one that got furthest is what the user meant.
    entered = {place[:length] for place, _ in located for length in range(len(place))}
    entered |= {place for place, detail in located if not _is_wrong_shape(detail)}
    for place, detail in located:
        if not (_is_wrong_shape(detail) and place in entered):
            yield place, _problem(place, detail)


def _place(detail: ErrorDetails, written: JsonValue) -> Location:
    """The error's location without pydantic's own labels for the members of a union."""
    place: Location = ()
    for key in detail["loc"]:
        match written, key:
            case dict() as mapping, str() as name if name in mapping:
                place, written = (*place, name), mapping[name]
            case list() as items, int() as index:
                place, written = (*place, index), items[index]
    return place


def _is_wrong_shape(detail: ErrorDetails) -> bool:
    return detail["type"].endswith(("_type", "_parsing")) or detail["type"] == "literal_error"


def _problem(place: Location, detail: ErrorDetails) -> Problem:
    if detail["type"] == "extra_forbidden":
        return Problem(place[:-1], _unknown_key(place))
    if detail["type"] == "missing":
        return Problem(place, f"`{detail['loc'][-1]}` is missing; add it")
    is_key = detail["loc"][-1:] == ("[key]",)
    path = place[:-1] if is_key else place
    if detail["type"] == "string_pattern_mismatch":
        under = next(key for key in reversed(path) if isinstance(key, str))
        return Problem(path, f"expected {_PATTERNS.get(under, _NAME)}")
    if is_key or not _is_wrong_shape(detail):
        return Problem(path, re.sub(r"^\w+ should", "this key must" if is_key else "it must", detail["msg"]))
    shapes = shapes_at(place)
    words = [word for shape in shapes for word in words_of(shape)]
    nearest = get_close_matches(str(detail["input"])[:80].lower(), words, n=1)
    hint = f'; did you mean "{nearest[0]}"?' if nearest else ""
    if Secret in shapes and isinstance(detail["input"], str):
        hint = ", never a literal secret"
    return Problem(place, f"expected {described(shapes)}{hint}")


def _unknown_key(place: Location) -> str:
    key, run_on = re.subn(r"(?s)[:=].*", "", str(place[-1]))
    if run_on:
        return f'"{key}" runs into its value; write a colon and a space between them'
    return unknown("key", key, [name for shape in shapes_at(place[:-1]) for name in fields_of(shape)])
