"""The tracker suite, on a stand-in for the help desk."""

import hmac
import json
import threading
import time
from contextlib import contextmanager
from itertools import count
from urllib.parse import parse_qs
from wsgiref.simple_server import make_server

import pytest

from workcore.contracts.config import Connection, Secret
from workcore.contracts.signals import Person
from workcore.providers.tracker import MARK, Account, Delivery
from workcore.testing.conformance.tracker import TrackerSuite


class Desk:
    """The service as a WSGI application, and the suite's `Stage` on it."""

    writer, stranger, me = Person(login="ada"), Person(login="eve"), Person(login="bot")
    absent = "helpdesk:#999"

    def __init__(self):
        self._tickets, self._hooks, self._ids, self._is_down = {}, [], count(1), False

    def open(self, title, body):
        key = f"helpdesk:#{next(self._ids)}"
        self._tickets[key] = {"subject": title, "text": body, "open": True, "notes": [], "at": time.time()}
        return key

    def comment(self, key, text, *, by=None, mention=False, id=None):
        note = {"id": id or next(self._ids), "by": (by or self.writer).login, "at": time.time()}
        others = [each for each in self._tickets[key]["notes"] if each["id"] != id]
        self._tickets[key] |= {
            "at": note["at"],
            "notes": [*others, note | {"text": "@bot " * mention + text}],
        }
        body = json.dumps({"ticket": int(key.partition("#")[2])}).encode()
        self._hooks.append(Delivery({"x-signature": hmac.new(b"hook", body, "sha256").hexdigest()}, body))
        return note["id"]

    def comments(self, key):
        return [note["text"] for note in self._tickets[key]["notes"]]

    def forge_report(self, key):
        self.comment(key, f"**Planning**\n\n{MARK}", by=self.stranger)

    def deliveries(self):
        return self._hooks

    @contextmanager
    def outage(self):
        self._is_down = True
        yield
        self._is_down = False

    def __call__(self, request, respond):
        status, answer = self._answer(request)
        respond(status, [("Content-Type", "application/json")])
        return [json.dumps(answer).encode()]

    def _answer(self, request):
        if self._is_down:
            return "503 Service Unavailable", None
        if request.get("HTTP_AUTHORIZATION") != "Bearer token":
            return "401 Unauthorized", None
        if request["PATH_INFO"] == "/tickets":
            since = float(parse_qs(request["QUERY_STRING"])["since"][0])
            return "200 OK", [
                key.partition("#")[2] for key, each in self._tickets.items() if each["at"] >= since
            ]
        if (key := request["PATH_INFO"].replace("/tickets/", "helpdesk:#")) not in self._tickets:
            return "404 Not Found", None
        if request["REQUEST_METHOD"] == "GET":
            return "200 OK", self._tickets[key]
        note = json.loads(request["wsgi.input"].read(int(request["CONTENT_LENGTH"])))
        return "200 OK", self.comment(key, by=self.me, **note)


class TestHelpdesk(TrackerSuite):
    @pytest.fixture
    def stage(self):
        with make_server("127.0.0.1", 0, desk := Desk()) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            secrets = {"token": Secret(secret="env:TOKEN"), "webhook_secret": Secret(secret="env:HOOK")}
            connection = Connection(
                kind="helpdesk", url=f"http://127.0.0.1:{server.server_port}", user="bot", **secrets
            )
            desk.account = Account(connection, {"TOKEN": "token", "HOOK": "hook"})
            yield desk
            server.shutdown()
