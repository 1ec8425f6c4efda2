"""What the stand-ins for hosted services share: a server on loopback, routes, outages and webhooks."""

import hashlib
import hmac
import itertools
import json
import re
import secrets
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from workcore.contracts.config import Connection
from workcore.providers.tracker import Account, Delivery


class Call(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: dict


class Reply(NamedTuple):
    body: object
    status: int = 200
    headers: dict = {}


def route(method, pattern):
    def mark(function):
        function.route = method, pattern
        return function

    return mark


def now(precision="microseconds"):
    return datetime.now(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def is_after(time, since):
    return since is None or datetime.fromisoformat(time) >= datetime.fromisoformat(since)


class Service:
    """A subclass has `kind`, `settings`, `signed`, `denied` and its routes."""

    settings, visibility = {}, "public"
    OUTAGE = Reply("<h1>Back soon</h1>", 503)

    def __init__(self):
        self.token, self.secret = secrets.token_hex(), secrets.token_hex()
        self.ids = itertools.count(1000)
        self.sent, self.exchanges = [], []
        self.on_delivery = lambda delivery: None
        self.refusals = {}
        """Replies by a pattern of paths, in place of the usual ones."""

    @contextmanager
    def running(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.service, self.url = self, f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()

    @property
    def environ(self):
        return {"SERVICE_TOKEN": self.token, "HOOK_SECRET": self.secret}

    def connection(self, **changes):
        secrets = {"token": {"secret": "env:SERVICE_TOKEN"}, "webhook_secret": {"secret": "env:HOOK_SECRET"}}
        whole = {"kind": self.kind, "url": self.url, **secrets, **self.settings, **changes}
        return {name: value for name, value in whole.items() if value is not None}

    def account_with(self, **changes):
        return Account(Connection(**self.connection(**changes)), self.environ)

    @property
    def account(self):
        return self.account_with()

    def deliveries(self):
        return list(self.sent)

    def deliver(self, payload, **how):
        delivery = self.signed(json.dumps(payload).encode(), **how)
        self.sent.append(delivery)
        self.on_delivery(delivery)

    def delivery(self, body, headers):
        return Delivery({"content-type": "application/json", **headers}, body)

    def signature(self, signed):
        return hmac.new(self.secret.encode(), signed, hashlib.sha256).hexdigest()

    @contextmanager
    def refusing(self, pattern, reply):
        self.refusals[pattern] = reply
        try:
            yield
        finally:
            del self.refusals[pattern]

    @contextmanager
    def private(self):
        self.visibility = "private"
        yield
        self.visibility = "public"

    def outage(self):
        return self.refusing("", self.OUTAGE)

    def accepts(self, call):
        return call.headers.get("authorization", "").split(" ")[-1] == self.token

    def linked(self, call, items):
        """One page, with a `Link` to the next."""
        size, page = min(int(call.query.get("per_page", 20)), 100), int(call.query.get("page", 1))
        link = f'<{self.url}{call.path}?{urlencode(call.query | {"page": page + 1})}>; rel="next"'
        return Reply(
            items[(page - 1) * size : page * size], 200, {"Link": link} if len(items) > page * size else {}
        )

    def answer(self, call):
        for pattern, reply in list(self.refusals.items()):
            if re.search(pattern, call.path):
                return reply
        if not self.accepts(call):
            return self.denied
        for name in dir(type(self)):
            method, pattern = getattr(getattr(type(self), name), "route", (None, ""))
            if method == call.method and (found := re.fullmatch(pattern, call.path)):
                with suppress(KeyError):
                    reply = getattr(self, name)(call, *found.groups())
                    return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply({"message": "Not Found"}, 404)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        body = json.loads(raw) if raw.startswith("{") else dict(parse_qsl(raw))
        address, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, address.path, dict(parse_qsl(address.query)), headers, body)
        reply = self.server.service.answer(call)
        self.server.service.exchanges.append((call, reply))
        is_text = isinstance(reply.body, str)
        content = (reply.body if is_text else json.dumps(reply.body)).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            kind = "text/plain" if is_text else "application/json"
            for name, value in {
                "Content-Type": kind,
                "Content-Length": len(content),
                **reply.headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        pass
