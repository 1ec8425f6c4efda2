"""A burst of signed webhooks on loopback, against the whole stack in a process of its own."""

import asyncio
import hashlib
import hmac
import json
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe
from typing import NamedTuple
from urllib.parse import urlsplit

import uvloop

from bench.measure import Measure
from bench.servers import Servers
from workcore.client import Client
from workcore.contracts.config import Config
from workcore.runtime import topology
from workcore.runtime.host import KERNEL, hosting
from workcore.runtime.settings import Settings

WEBHOOKS, CONNECTIONS = 2000, 32
SLACK_DEADLINE_MS = 3000
SECRET = "for the benchmark"
HUB = {
    "kind": "gitea",
    "repo": "acme/app",
    "webhook_secret": {"secret": "env:HOOK"},
    "token": {"secret": "env:HOOK"},
}


class Figures(NamedTuple):
    accepted: int
    stored: int
    """Distinct issues in JetStream afterwards."""
    bytes_each: int
    per_second: float
    median_ms: float
    p99_ms: float


def payload(number: int) -> bytes:
    """An issue event of the size that forges send: most of it describes the repository and its people."""
    issue = {
        "number": number,
        "title": "Round the totals",
        "body": "Steps to reproduce. " * 100,
        "state": "open",
    }
    issue |= {
        "html_url": f"https://example.com/acme/app/issues/{number}",
        "updated_at": "2030-01-01T00:00:00Z",
    }
    links = {f"link_{n}_url": f"https://example.com/api/v1/repos/acme/app/link/{n}" for n in range(150)}
    return json.dumps(
        {"action": "opened", "issue": issue, "repository": {"full_name": "acme/app", **links}}
    ).encode()


def _serve(settings: Settings, pipe: Pipe) -> None:
    async def gitea(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Stands in for Gitea with empty histories, so that the adapter works during the burst."""
        with suppress(asyncio.CancelledError, asyncio.IncompleteReadError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n[]")

    async def serve() -> None:
        async with hosting([*KERNEL, "gateway", "trackers"], settings) as host:
            await host.environments.share("app", {"HOOK": SECRET})
            server = await asyncio.start_server(gitea, "127.0.0.1")
            pipe.send((host.url, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"))
            await asyncio.to_thread(pipe.recv)
            info = await host.bus.jetstream.stream_info(topology.STREAM)
            keys = set()
            for sequence in range(info.state.first_seq, info.state.last_seq + 1):
                message = await host.bus.jetstream.get_msg(topology.STREAM, sequence)
                if (message.subject or "").startswith(topology.ERRANDS.rstrip(">")):
                    keys.add(json.loads(message.data or "")["key"])
            pipe.send(len(keys))

    uvloop.run(serve())


async def _burst(url: str) -> tuple[list[float], float]:
    """The times of the replies that were 200, and of the whole. Plain sockets cost the sender least."""
    to, times = urlsplit(url), []

    def request(body: bytes) -> bytes:
        signature = hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
        head = f"POST {to.path} HTTP/1.1\r\nHost: {to.netloc}\r\nContent-Type: application/json\r\n"
        head += (
            f"X-Gitea-Event: issues\r\nX-Gitea-Signature: {signature}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return head.encode() + body

    requests = iter([request(payload(number)) for number in range(WEBHOOKS)])

    async def send() -> None:
        reader, writer = await asyncio.open_connection(to.hostname, to.port)
        for each in requests:
            sent = time.perf_counter()
            writer.write(each)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            if head.split()[1] == b"200":
                times.append(1000 * (time.perf_counter() - sent))
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(send() for _ in range(CONNECTIONS)))
    return times, time.perf_counter() - started


def burst(on: Servers) -> Figures:
    ours, theirs = multiprocessing.Pipe()
    with on.for_workcore() as (settings, _):
        stack = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(settings, theirs), daemon=True
        )
        stack.start()
        theirs.close()
        gateway, gitea = ours.recv()
        with Client(gateway, settings.secret("owner_token")) as client:
            client.apply(Config.model_validate({"connections": {"hub": HUB | {"url": gitea}}}), "app")
            while not (hooks := client.overview().hooks):
                time.sleep(0.01)
        times, seconds = uvloop.run(_burst(hooks["hub"]))
        ours.send("count")
        stored = ours.recv()
        stack.join()
    p99 = statistics.quantiles(times, n=100)[98]
    return Figures(len(times), stored, len(payload(0)), len(times) / seconds, statistics.median(times), p99)


def measures(on: Servers) -> Iterator[Measure]:
    figures = burst(on)
    yield Measure(f"Of {WEBHOOKS:,} webhooks, refused or lost", WEBHOOKS - min(figures[:2]), "")
    yield Measure("Webhooks taken in", figures.per_second, "per s")
    name = f"A webhook's reply at {CONNECTIONS} connections, 99th percentile"
    yield Measure(name, figures.p99_ms, "ms", "Slack's deadline", SLACK_DEADLINE_MS, 0.1)
