"""A team's server, in a thread: the kernel, two gateways, and confined runners."""

import json
import secrets
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from anyio.from_thread import start_blocking_portal

from tests.conftest import TOOLS, administer
from tests.users import PATIENCE, User
from workcore.client import Client
from workcore.contracts.config import Config
from workcore.contracts.events.requests import Request
from workcore.embedded.broker import Nats
from workcore.runtime import logins
from workcore.runtime.host import KERNEL, hosting
from workcore.runtime.settings import Settings
from workcore.testing.agent import script as s
from workcore.testing.repositories import make_repository

RUNNERS = {"one": ("acme", []), "gpu": ("acme", ["gpu"])}
MEMBERS = {
    "ada": {"role": "admin"},
    "eve": {"role": "executor"},
    "vic": {"role": "viewer"},
    "ci": {"kind": "agent"},
}
FLOWS = {"default": ["execute"], "gated": [{"approve": "Go on?"}, "execute"]}


class TeamNats(Nats):
    guests = (
        *(logins.runner(space, name) for name, (space, _) in RUNNERS.items()),
        logins.runner("acme", "spare"),
        logins.bot("ci", "acme"),
        logins.analytics(),
        logins.analytics("rival"),
    )


def eventually(condition, pause=0.03):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(pause)
    return found


def until(client, key, holds):
    return eventually(lambda: holds(work := client.work(key)) and work)


def config(**keys):
    return Config.model_validate(keys)


class Team:
    """Spaces `acme` and `rival` have the same members, and each a project `app`. Only acme has runners."""

    def __init__(self, folder, nats, database_url, held, portal):
        self.folder, self.nats, self.database_url = folder, nats, database_url
        self._held, self._portal = held, portal
        self.owner_token = secrets.token_hex(24)
        self.repository = make_repository(folder / "app", {"README.md": "An app.\n"})
        self.url = self.host([*KERNEL, "flow", "gateway"]).url
        self.other_url = self.host(["gateway"]).url
        for name, (space, labels) in RUNNERS.items():
            own = {"nats_url": nats.url_of(f"runner-{space}-{name}"), "database_url": None}
            self.host(["runner"], **own, home=folder / name, runner=name, space=space, labels=labels)
        self.owner = self.found("acme")
        self.found("rival")

    def host(self, services, **changes):
        shared = {
            "database_url": self.database_url,
            "nats_url": self.nats.url,
            "owner_token": self.owner_token,
        }
        settings = Settings(**{**shared, "home": self.folder, "tools": TOOLS.folder, "port": 0} | changes)
        return self._held.enter_context(self._portal.wrap_async_context_manager(hosting(services, settings)))

    def found(self, space):
        owner = self.client(self.owner_token, space=space)
        agent = s.profile(s.turn(s.write("done.txt", "done\n"), s.verdict("pass", "Wrote it.")))
        owner.apply(config(members=MEMBERS, profiles={"agent": agent}, flows=FLOWS))
        owner.apply(config(repository=str(self.repository)), "app")
        return owner

    def client(self, token, *, url=None, space=None):
        return self._held.enter_context(Client(url or self.url, token, space))

    def token(self, member, space="acme"):
        return self.client(self.owner_token, space=space).create_token(member).token

    def member(self, name, space="acme"):
        return self.client(self.token(name, space))

    def http(self, token=None, url=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self._held.enter_context(
            httpx.Client(base_url=url or self.url, headers=headers, timeout=PATIENCE, trust_env=False)
        )

    def shell(self, token, **environ):
        """The `workcore` command, pointed at this server."""
        user = User(self.folder / "user")
        user.environ |= {"WORKCORE_URL": self.url, "WORKCORE_TOKEN": token, **environ}
        return user

    def finished(self, key, client=None, project="app"):
        client = client or self.owner
        client.start(Request(key=key, objective="Write done.txt", project=project))
        return until(client, key, lambda work: work.closed)

    def gated(self, key):
        """A Work that waits for an approval."""
        self.owner.start(Request(key=key, objective="Write done.txt", project="app", flow="gated"))
        return until(self.owner, key, lambda work: work.awaits == "approval" and work.approvals)

    def stream(self, client=None):
        return [json.loads(text) for _, text in (client or self.owner).events()]


@contextmanager
def database(postgres, template):
    name = f"team_{secrets.token_hex(6)}"
    administer(postgres, f"CREATE DATABASE {name} TEMPLATE {template}")
    yield postgres.url_of(name)
    administer(postgres, f"DROP DATABASE {name} WITH (FORCE)")


def as_login(url, user, password):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{user}:{password}@{parts.hostname}:{parts.port}").geturl()


def pytest_itemcollected(item):
    # The gateway silences this once, at its start, and pytest resets the filters for each test.
    item.add_marker(pytest.mark.filterwarnings("ignore::pydantic.warnings.UnsupportedFieldAttributeWarning"))


@pytest.fixture(scope="package")
def team(tmp_path_factory, postgres, migrated_template):
    """Shared, so give each Work a key of its own, and change only a space that the test founds."""
    folder = tmp_path_factory.mktemp("team")
    with (
        TeamNats(folder / "nats", TOOLS, durable=False) as nats,
        database(postgres, migrated_template) as url,
        start_blocking_portal() as portal,
        ExitStack() as held,
    ):
        yield Team(folder, nats, url, held, portal)
