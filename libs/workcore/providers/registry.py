"""Finding providers by their entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """The entry points of the group `workcore.<kind>`, by name. Nothing is imported until `load()`."""
    return {point.name: point for point in entry_points(group=f"workcore.{kind}")}
