"""`/openapi.json`. Left to itself, FastAPI would describe errors in a shape that the gateway never sends."""

from typing import Any

from fastapi import FastAPI
from starlette.routing import compile_path

from workcore.contracts.views import Problem

PROBLEM_TYPE = "application/problem+json"
_FAILURES = {
    "401": "The token is missing, unknown or revoked.",
    "422": "A value is not valid.",
    "4XX": "Refused; `detail` names the cause and the remedy.",
    "503": "A service, server or runner does not answer. The same request is safe to send again.",
}


def describe_failures(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        schemas = document["components"]["schemas"]
        for name in ("HTTPValidationError", "ValidationError"):
            schemas.pop(name, None)
        schemas["Problem"] = Problem.model_json_schema()
        content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"] |= {
                    status: {"description": description, "content": content}
                    for status, description in _FAILURES.items()
                    if status != "401" or "security" in operation
                }
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def methods_at(app: FastAPI, path: str) -> list[str]:
    described = (
        methods for each, methods in app.openapi()["paths"].items() if compile_path(each)[0].match(path)
    )
    return [method.upper() for method in next(described, ())]


def taking(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its body itself."""
    return {"requestBody": {"content": {media_type: {"schema": schema}}}}
