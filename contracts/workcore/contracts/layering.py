"""Every value of a resolution, with the layer that it came from."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from workcore.contracts.resolution import Layer, Resolution


class Setting(NamedTuple):
    path: str
    value: JsonValue
    layer: Layer


def leaves(value: JsonValue, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], JsonValue]]:
    """Each value below nested mappings, with its keys. A list counts as one value."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def settings(resolution: Resolution) -> list[Setting]:
    """A list that several layers added to has the strongest of them."""
    values = leaves(resolution.model_dump(mode="json", exclude={"layers"}))
    dotted = ((".".join(keys), value) for keys, value in values)
    return [Setting(path, value, resolution.layers.get(path, "system")) for path, value in dotted]
