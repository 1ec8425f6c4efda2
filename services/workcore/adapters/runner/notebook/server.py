"""The notebook's tools, served over one line. This runs in the runner, outside the sandbox."""

from collections.abc import AsyncIterator
from typing import get_args

import anyio
from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from workcore.adapters.runner.notebook.line import Pipe
from workcore.adapters.runner.notebook.pages import Pages, Part


def _tool(name: str, description: str, argument: str, **schema: object) -> types.Tool:
    properties = {argument: {"type": "string", **schema}}
    # Codex asks a person before it uses a tool that does not say that it is harmless.
    hints = types.ToolAnnotations(
        read_only_hint=name == "read_work",
        destructive_hint=False,
        idempotent_hint=True,
        open_world_hint=False,
    )
    return types.Tool(
        name=name,
        description=description,
        input_schema={"type": "object", "properties": properties, "required": [argument]},
        annotations=hints,
    )


TOOLS = [
    _tool(
        "read_work",
        "Read this Work's whole handoff, or only its plan, its open findings or its earlier attempts.",
        "part",
        enum=[*get_args(Part)],
    ),
    _tool("record_decision", "Keep a choice and its reason for later agents, in a sentence or two.", "text"),
    _tool("record_question", "Keep what is still unsettled for later agents. Nobody answers now.", "text"),
]


async def _call(pages: Pages, call: types.CallToolRequestParams) -> str:
    match call.name, call.arguments:
        case "read_work", {"part": part} if part in get_args(Part):
            return pages.read(part)
        case "record_decision", {"text": str(text)}:
            await pages.record("decisions", text)
        case "record_question", {"text": str(text)}:
            await pages.record("open_questions", text)
        case _:
            raise ValueError("No tool has this name and these arguments; see the list of tools.")
    return "Recorded."


def _server(pages: Pages) -> Server:
    async def list_tools(_: ServerRequestContext, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=TOOLS)

    async def call_tool(_: ServerRequestContext, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return types.CallToolResult(content=[types.TextContent(text=await _call(pages, call))])
        except ValueError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    return Server("workcore", version="1", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(pages: Pages, lines: AsyncIterator[bytes], outgoing: Pipe) -> None:
    """One request at a time, so an agent that reads no answers makes none pile up."""
    server = _server(pages)
    asking, asked = anyio.create_memory_object_stream[SessionMessage | Exception]()
    answering, answers = anyio.create_memory_object_stream[SessionMessage]()
    async with asking, asked, answering, answers, anyio.create_task_group() as serving:
        serving.start_soon(server.run, asked, answering, server.create_initialization_options())
        async for line in lines:
            try:
                message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
            except ValidationError:
                error = types.ErrorData(code=types.PARSE_ERROR, message="This is not JSON-RPC in UTF-8.")
                await _send(outgoing, types.JSONRPCError(jsonrpc="2.0", id=None, error=error))
                continue
            await asking.send(SessionMessage(message))
            if isinstance(message, types.JSONRPCRequest):
                await _send(outgoing, (await answers.receive()).message)
        serving.cancel_scope.cancel()


async def _send(outgoing: Pipe, message: types.JSONRPCMessage) -> None:
    await outgoing.send(message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
