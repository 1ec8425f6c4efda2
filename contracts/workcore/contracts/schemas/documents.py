"""Deriving each published document from the pydantic models."""

import ast
import json
from inspect import cleandoc, getsource
from itertools import pairwise

from pydantic import BaseModel, JsonValue
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from workcore.contracts.config import Config, Section
from workcore.contracts.envelope import CONTENT_TYPE, Event, type_of
from workcore.contracts.events import CATALOGUE, Data
from workcore.contracts.events.base import FromRunner, ToRunner
from workcore.contracts.handoff import Handoff
from workcore.contracts.schemas import CONFIG_SCHEMA

_EVENTS = "events.schema.json"
_HEADER = {"$schema": GenerateJsonSchema.schema_dialect}
# In a JSON Schema `\w` is ASCII alone, and names may be in any script.
_PORTABLE_PATTERNS = {r"^\w[\w.-]*$": r"^(\w|[^\x00-\x7f])([\w.-]|[^\x00-\x7f])*$"}


def _docstrings(model: type[Section]) -> dict[str, str]:
    """Those below its fields. Pydantic could read them, but at the start of every command."""
    found = {}
    for owner in reversed([each for each in model.mro() if issubclass(each, Section)]):
        (definition,) = ast.iter_child_nodes(ast.parse(getsource(owner)))
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = cleandoc(text)
    return found


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model, made = schema["cls"], super().model_schema(schema)
        if issubclass(model, Section):
            for name, text in _docstrings(model).items():
                made["properties"][model.model_fields[name].alias or name]["description"] = text
        return made

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        text = super().str_schema(schema)
        if pattern := _PORTABLE_PATTERNS.get(text.get("pattern", "")):
            text["pattern"] = pattern
        return text

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """A validator that runs before a section lets a plain string stand for it."""
        inner = super().function_before_schema(schema)
        return {"anyOf": [{"type": "string"}, inner]} if "$ref" in inner else inner


class _ForEditors(_Plain):
    """As the file is read: an unknown key is a mistake, and text needs no quotes."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return super().model_schema(schema) | {"additionalProperties": False}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        return {"type": ["string", "number", "boolean"]} if inner == {"type": "string"} else inner

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """An editor would paste a whole section's defaults in, and they would then override the space's."""
        field = super().default_schema(schema)
        if isinstance(field.get("default"), dict | list | None):
            field.pop("default", None)
        return field


def documents() -> dict[str, str]:
    """The text of each file, by its name."""
    made = {
        CONFIG_SCHEMA.name: _HEADER | Config.model_json_schema(schema_generator=_ForEditors),
        "handoff.schema.json": _HEADER | Handoff.model_json_schema(schema_generator=_Plain),
        _EVENTS: _events(),
        "asyncapi.json": _asyncapi(),
    }
    return {name: _text(document) + "\n" for name, document in made.items()}


def _text(value: JsonValue, depth: int = 0) -> str:
    """JSON with one line for each definition, so that a diff names what changed."""
    if depth == 2 or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    indent = "  " * depth
    entries = (f"{indent}  {json.dumps(key)}: {_text(inner, depth + 1)}" for key, inner in value.items())
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"


def _events() -> JsonSchemaValue:
    models: list[type[BaseModel]] = [Event[Data], *CATALOGUE.values()]
    references, shared = models_json_schema(
        [(each, "validation") for each in models], schema_generator=_Plain
    )
    envelope, *data = (references[each, "validation"] for each in models)
    events = {
        type_of(kind): {"allOf": [envelope, {"properties": {"type": {"const": type_of(kind)}, "data": own}}]}
        for kind, own in zip(CATALOGUE, data, strict=True)
    }
    return _HEADER | {
        "title": "A Workcore event",
        "oneOf": [{"$ref": f"#/$defs/{name}"} for name in events],
        "$defs": events | shared["$defs"],
    }


def _asyncapi() -> JsonSchemaValue:
    channels = {kind: _channel(data) for kind, data in CATALOGUE.items()}
    operations = {kind: {"action": "send", "channel": {"$ref": f"#/channels/{kind}"}} for kind in CATALOGUE}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Workcore events",
            "version": "1",
            "description": "CloudEvents 1.0 on NATS JetStream. Fields are only added; ignore unknown ones.",
        },
        "defaultContentType": CONTENT_TYPE,
        "channels": channels,
        "operations": operations,
    }


def _channel(data: type[Data]) -> JsonSchemaValue:
    party = "kernel"
    if issubclass(data, ToRunner | FromRunner):
        party = "to-{runner}" if issubclass(data, ToRunner) else "by-{runner}"
    name = type_of(data.kind)
    message = {"summary": cleandoc(data.__doc__ or ""), "payload": {"$ref": f"{_EVENTS}#/$defs/{name}"}}
    return {
        "address": f"workcore.events.{data.kind}.{{space}}.{party}",
        "parameters": {"space": {}} if party == "kernel" else {"space": {}, "runner": {}},
        "messages": {name: message},
    }
