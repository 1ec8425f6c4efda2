"""The scripted model server.

with ModelServer() as server:
    model = server.model(write("total.py", FIXED), shell("make test"), verdict("pass"))
    ...  # run any harness against `model.url`, then look at `model.requests`
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

from workcore.testing.model import calls, completions, gemini, messages, responses, wire
from workcore.testing.model.replies import Failure, Hang, Reply, Say
from workcore.testing.model.script import ScriptedModel
from workcore.testing.model.wire import Format, Request, Response

_FORMATS: dict[str, Format] = {
    "/v1/messages": messages,
    "/v1/responses": responses,
    "/v1/chat/completions": completions,
    ":streamGenerateContent": gemini,
    ":generateContent": gemini,
}


class ModelServer(ThreadingHTTPServer):
    """Listens on a free loopback port, and serves from a thread inside its `with` block."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._models: dict[str, ScriptedModel] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        for model in self._models.values():
            model.release()
        self.server_close()

    def model(self, *replies: Reply) -> ScriptedModel:
        """A script of its own, under a URL of its own, in every wire format."""
        name = f"model-{len(self._models) + 1}"
        self._models[name] = ScriptedModel(self.server_port, name).then(*replies)
        return self._models[name]

    def respond(self, path: str, body: bytes) -> Response:
        model = self._models.get(path.split("/")[1])
        spoken = next((each for ending, each in _FORMATS.items() if path.endswith(ending)), None)
        if model is None or spoken is None:
            return wire.document({"error": {"message": f"Nothing is scripted at {path}"}}, 404)
        request = spoken.read(path, json.loads(body))
        reply = Say("Scripted session") if calls.is_side_call(request) else model.reply_to(request)
        return _render(reply, request, spoken)


def _render(reply: Reply, request: Request, spoken: Format) -> Response:
    match reply:
        case Hang():
            reply.reached.set()
            reply.released.wait()
            return _render(reply.then, request, spoken)
        case Failure():
            return spoken.refuse(reply)
        case Say():
            return spoken.answer(request, reply)
    try:
        return spoken.answer(request, calls.call_for(reply, request))
    except calls.NotOffered as missing:
        # What a model would do, and what a test of a denied tool expects: the turn ends without the effect.
        return spoken.answer(request, Say(f"I have no {missing} tool."))


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        response = self.server.respond(urlsplit(self.path).path, body)
        encoded = response.body.encode()
        self.send_response(response.status)
        for name, value in {**response.headers, "content-length": str(len(encoded))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded)

    def do_GET(self) -> None:
        self.send_error(404)

    def handle(self) -> None:
        # Tests kill harnesses in mid-request.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass
