"""One caller's script: which reply each request gets."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Self

from workcore.testing.model.replies import Failure, Hang, Reply
from workcore.testing.model.wire import Request


@dataclass
class _Branch:
    cue: str
    replies: deque[Reply]
    refused: str | None = None
    """The conversation that got the failure at the head of `replies`."""

    def take(self, request: Request) -> Reply:
        if self.refused not in (None, request.text) and len(self.replies) > 1:
            self.replies.popleft()
            self.refused = None
        if isinstance(self.replies[0], Failure):
            self.refused = request.text
            return self.replies[0]
        return self.replies.popleft()


class ScriptedModel:
    """Gives its replies in order, one to a request.

    A failure answers every retry too: the script moves past it only when the conversation differs and a
    reply follows. So a script that ends in a failure fails until more is added.
    """

    def __init__(self, port: int, name: str) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}/{name}"
        self.requests: list[Request] = []
        """All but the side calls, in order."""
        self._branches = [_Branch("", deque())]
        self._hangs: list[Hang] = []
        self._lock = threading.Lock()

    def then(self, *replies: Reply) -> Self:
        """Add to the replies for requests that no `when` takes."""
        with self._lock:
            self._branches[-1].replies.extend(replies)
        return self

    def when(self, cue: str, *replies: Reply) -> Self:
        """Keep replies for requests whose text holds `cue`. The first `when` with a reply left wins."""
        with self._lock:
            self._branches.insert(-1, _Branch(cue, deque(replies)))
        return self

    def reply_to(self, request: Request) -> Reply:
        with self._lock:
            self.requests.append(request)
            for branch in self._branches:
                if branch.replies and branch.cue in request.text:
                    reply = branch.take(request)
                    if isinstance(reply, Hang):
                        self._hangs.append(reply)
                    return reply
        return Failure("bad_request", 400, "The script has no reply left for this request")

    def release(self) -> None:
        """Answer every request that hangs."""
        with self._lock:
            for hang in self._hangs:
                hang.released.set()
