"""The Works, whoever asks for them, and the witness to whom their agents and checks report."""

import itertools
import socketserver
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

from workcore.client import Client, Unreachable
from workcore.contracts.config import Config
from workcore.contracts.events.requests import Request
from workcore.testing.agent import script as s
from workcore.testing.repositories import git, make_repository

PROJECTS = ("moving", "staying")
"""Only the first has a remote for checkpoints."""

# The witness hangs up once it has noted the line, so whatever follows a report was witnessed.
TELL = 'tell() {{ echo "$1 $PWD $2" | socat -t 30 - TCP:127.0.0.1:{port}; }}\n'
TURN = r"""
session=$(ls -t ~/.scripted-agent/* | head -n 1)
tell launch "$(grep -o 'Work [^ ]*, attempt [0-9]*' "$session" | tail -n 1 | sed 's/.* //')"
edit=edit-$(cat /proc/sys/kernel/random/uuid)
echo done > "$edit" && tell edit "$edit"
"""


class Sighting(NamedTuple):
    what: str
    """`launch`, `edit` or `check`."""
    key: str
    runner: str
    detail: str
    """The attempt that was launched, or the file that was written."""


class Witness(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Report)
        self.seen = []


class _Report(socketserver.StreamRequestHandler):
    def handle(self):
        if line := self.rfile.readline().decode().removesuffix("\n"):
            what, workspace, detail = line.split(" ")
            *_, runner, _, _, name = workspace.split("/")
            self.server.seen.append(Sighting(what, name.partition("-")[0], runner, detail))


@contextmanager
def witnessing():
    with Witness() as witness:
        threading.Thread(target=witness.serve_forever, daemon=True).start()
        yield witness
        witness.shutdown()


def configurations(folder, port):
    tell = TELL.format(port=port)
    agent = s.profile(s.turn(s.shell(tell + TURN), s.linger(), s.sleep(0.3), s.verdict("pass")))
    agent["sandbox"] |= {"ports": [port]}
    # A profile is given up after two lost attempts.
    profiles = dict.fromkeys(("first", "second", "third", "fourth"), agent)
    git(folder, "init", "--quiet", "--bare", "checkpoints.git")
    return {
        project: Config(
            repository=str(make_repository(folder / project)),
            workspace={"remote": str(folder / "checkpoints.git")} if project == "moving" else {},
            profiles=profiles,
            roles={"execute": {"profiles": list(profiles)}},
            checks={"test": {"run": f"{tell}tell check && ls edit-*", "sandbox": {"ports": [port]}}},
            flows={"default": ["execute", {"check": "test"}]},
        )
        for project in PROJECTS
    }


class Asker:
    """Sends each request to one gateway after another, until it is answered."""

    def __init__(self, cluster):
        self._clients = itertools.cycle([Client(url, cluster.token) for url in cluster.gateways])
        self.accepted = {}
        """Each key's project."""

    def ask(self, method, *arguments):
        while True:
            try:
                return method(next(self._clients), *arguments)
            except Unreachable:
                time.sleep(0.1)

    def start(self, number):
        key, project = f"w{number}", PROJECTS[number % len(PROJECTS)]
        self.ask(Client.start, Request(objective=f"Make edit {number}", key=key, project=project), key)
        self.accepted[key] = project
