"""Anthropic's `/v1/messages`, which Claude speaks."""

import json

from workcore.testing.model import wire
from workcore.testing.model.replies import Failure, Say
from workcore.testing.model.wire import Call, Json, Request, Response

_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    500: "api_error",
}


def read(path: str, body: Json) -> Request:
    tools = {tool["name"]: wire.parameters(tool.get("input_schema")) for tool in body.get("tools", ())}
    text = wire.text_of(body.get("system"), body["messages"])
    return Request(body["model"], text, tools, body.get("stream", False))


def answer(request: Request, reply: Say | Call) -> Response:
    block: Json
    empty: Json
    if isinstance(reply, Say):
        block = {"type": "text", "text": reply.text}
        empty, stop = {"text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": reply.text}
    else:
        block = {"type": "tool_use", "id": reply.id, "name": reply.name, "input": reply.arguments}
        empty, stop = {"input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    usage = {
        "input_tokens": wire.INPUT_TOKENS,
        "cache_read_input_tokens": wire.CACHED_TOKENS,
        "cache_creation_input_tokens": 0,
        "output_tokens": wire.OUTPUT_TOKENS,
    }
    message = {"id": wire.new_id("msg"), "type": "message", "role": "assistant", "model": request.model}
    if not request.stream:
        return wire.document({**message, "content": [block], "stop_reason": stop, "usage": usage})
    return wire.events(
        {
            "type": "message_start",
            "message": {**message, "content": [], "usage": usage | {"output_tokens": 0}},
        },
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage},
        {"type": "message_stop"},
    )


def refuse(failure: Failure) -> Response:
    spent = {
        "retry-after": str(failure.seconds_left),
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(failure.resets_at),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    body = {"type": "error", "error": {"type": _ERRORS[failure.status], "message": failure.message}}
    return wire.document(body, failure.status, spent if failure.kind == "usage_limit" else None)
