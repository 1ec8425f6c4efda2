"""Turning "write this" and "run that" into a call of whichever tool the harness offers."""

import json
import shlex

from workcore.testing.model.replies import Mcp, Shell, Write
from workcore.testing.model.wire import Call, Request

_SHELLS = {
    "Bash": "command",
    "bash": "command",
    "run_shell_command": "command",
    "terminal": "command",
    "exec_command": "cmd",
}
_WRITERS = ("Write", "write", "write_file")
_PATHS = ("file_path", "filePath", "path")
# Codex's one tool for the models that it knows: JavaScript that calls the others.
_CODE = "exec"


class NotOffered(Exception):
    """The harness has no tool for what the script says."""


def is_side_call(request: Request) -> bool:
    """Whether this is housekeeping, such as naming the session, rather than the agent's own turn."""
    return len(request.tools) <= 2


def call_for(reply: Write | Shell | Mcp, request: Request) -> Call:
    match reply:
        case Write():
            return _write(reply, request)
        case Shell():
            return _shell(reply.command, request)
        case Mcp():
            return _mcp(reply, request)


def _code(tool: str, argument: object) -> Call:
    return Call(_CODE, f"text(await tools.{tool}({json.dumps(argument)}))")


def _shell(command: str, request: Request) -> Call:
    if _CODE in request.tools:
        return _code("exec_command", {"cmd": command})
    for name in _SHELLS.keys() & request.tools:
        described = {"description": "Run a command"} if "description" in request.tools[name] else {}
        return Call(name, {_SHELLS[name]: command, **described})
    raise NotOffered("shell")


def _write(reply: Write, request: Request) -> Call:
    for name in request.tools.keys() & _WRITERS:
        path = next(each for each in _PATHS if each in request.tools[name])
        return Call(name, {path: reply.path, "content": reply.content})
    added = "".join(f"+{line}\n" for line in reply.content.removesuffix("\n").split("\n"))
    patch = f"*** Begin Patch\n*** Add File: {reply.path}\n{added}*** End Patch"
    if _CODE in request.tools:
        return _code("apply_patch", patch)
    if "apply_patch" in request.tools:
        return Call("apply_patch", patch)
    if "exec_command" in request.tools:
        # For a model that it does not know, Codex offers only a shell.
        path, content = shlex.quote(reply.path), shlex.quote(reply.content)
        return _shell(f'mkdir -p "$(dirname {path})" && printf %s {content} > {path}', request)
    raise NotOffered("write")


def _mcp(reply: Mcp, request: Request) -> Call:
    for name in request.tools:
        if reply.server in name and name.endswith(reply.tool):
            return Call(name, reply.arguments)
    # Claude and Codex take calls of tools that they have not listed.
    namespace = f"mcp__{reply.server}"
    if "exec_command" in request.tools:
        return Call(reply.tool, reply.arguments, namespace)
    name = f"{namespace}__{reply.tool}"
    return _code(name, reply.arguments) if _CODE in request.tools else Call(name, reply.arguments)
