"""What the configuration's types expect at a given place, for reading scalars and wording errors."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from workcore.contracts.config import Command, Config, Sandbox, Secret, Step
from workcore.contracts.literal_secrets import Location

_WORDS: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a mapping of names to values",
    Secret: 'a reference such as {secret: "env:NAME"}',
    Command: "a command as text, or a mapping with `run`",
    Sandbox: "a sandbox's name, or a mapping such as {network: none}",
    Step: "a role's name, or a mapping such as {check: test}",
}


def shapes_at(path: Location) -> list[object]:
    """The types that a value at `path` may have; none where no value belongs."""
    shapes: list[object] = [Config]
    for key in path:
        shapes = [each for shape in shapes for each in _alternatives(_inner(shape, key))]
    return shapes


def fields_of(shape: object) -> dict[str, object]:
    if isinstance(shape, type) and issubclass(shape, BaseModel):
        return {field.alias or name: field.annotation for name, field in shape.model_fields.items()}
    return {}


def words_of(shape: object) -> tuple[str, ...]:
    return get_args(shape) if get_origin(shape) is Literal else ()


def described(shapes: list[object]) -> str:
    *others, last = [phrase for shape in shapes if shape is not NoneType for phrase in _phrases(shape)]
    return f"{', '.join(others)} or {last}" if others else last


def _phrases(shape: object) -> list[str]:
    if known := _WORDS.get(get_origin(shape) or shape):
        return [known]
    keys = ", ".join(f"`{key}`" for key in list(fields_of(shape))[:2])
    return [f'"{word}"' for word in words_of(shape)] or [f"a mapping with keys such as {keys}"]


def _inner(shape: object, key: str | int) -> object:
    if shape is JsonValue:
        return shape
    if get_origin(shape) is (list if isinstance(key, int) else dict):
        return get_args(shape)[-1]
    return fields_of(shape).get(str(key))


def _alternatives(annotation: object) -> Iterator[object]:
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    elif annotation is not None:
        yield annotation
