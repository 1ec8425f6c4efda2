"""A stdio MCP server with one tool, `shout`. It needs only the standard library."""

import json
import sys
from typing import Any

TOOL = {
    "name": "shout",
    "description": "Say a text in capitals.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
}


def result_of(request: dict[str, Any]) -> object:
    match request:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"name": "shout", "version": "1"}
            return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
        case {"method": "tools/list"}:
            return {"tools": [TOOL]}
        case {"method": "tools/call", "params": {"arguments": {"text": text}}}:
            return {"content": [{"type": "text", "text": text.upper()}]}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(
                json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result_of(request)}), flush=True
            )
