"""What holds for every request before any route sees it."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_HOOK_BYTES = 25 * 1024 * 1024
"""The most that GitHub or GitLab sends."""


class Edge:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0
        limit = MAX_HOOK_BYTES if scope.get("path", "").startswith("/hooks/") else MAX_BODY_BYTES

        async def within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"A request may have {limit:,} bytes; send less.")
            return message

        if scope["type"] == "http":
            # A key may hold slashes, so routes match the path as it was sent, and decode their own parts.
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self._app(scope, within_limit, send)
