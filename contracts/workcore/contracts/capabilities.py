"""What a runner can do, what a Work needs, and the verdict between the two."""

from enum import StrEnum
from typing import Literal

from workcore.contracts.base import Model, Name, Text, digest
from workcore.contracts.config import Command, Profile


class Can(StrEnum):
    """The portable capability names. A provider may report more, prefixed with its own name."""

    WRITE_CONFINED = "files.write_confined"
    READ_CONFINED = "files.read_confined"
    PROCESSES_CONTAINED = "process.contained"
    NETWORK_NONE = "network.none"
    NETWORK_HOSTS = "network.hosts"
    NETWORK_OPEN = "network.open"
    NETWORK_PORTS = "network.ports"
    MEMORY_LIMIT = "limit.memory"
    CPU_LIMIT = "limit.cpu"

    INSTALLED = "harness.installed"
    CREDENTIAL = "harness.credential"
    SECRETS = "secrets.resolved"
    RESUME = "session.resume"
    IMAGES = "prompt.image"
    MCP_STDIO = "mcp.stdio"
    MCP_HTTP = "mcp.http"
    SKILLS = "profile.skills"
    NATIVE = "profile.native"
    PERMISSION = "permission"
    """With a kind of tool, as in `permission.execute`: the harness asks before each such call."""

    GIT = "workspace.git"
    LFS = "workspace.lfs"


EXTERNAL_SANDBOX = "sandbox.external"
"""The degradation of running in a pod or machine that is itself the boundary."""

SAME_HARNESS = "role.same_harness"
"""The degradation of a harness playing a role in spite of `differs_from`."""

Support = Literal["exact", "partial", "unsupported"]


class Capability(Model):
    """One thing that a provider was seen to do, or not to."""

    name: Text
    support: Support
    evidence: Text = ""
    bypasses: list[Text] = []
    remedy: Text = ""
    """The line of config or the command that would make the support exact."""


class Provider(Model):
    """A harness, a sandbox, the workspace provider or the host, as probed on one runner."""

    name: Text
    version: Text = ""
    tested: Text = ""
    """The range of versions that Workcore was tested with."""
    capabilities: list[Capability] = []


class Offer(Model):
    """What a runner provides to every Work."""

    sandboxes: list[Provider] = []
    """In order of preference."""
    host: list[Provider] = []
    labels: list[Name] = []
    journal: Text = ""
    """Made with the runner's journal, so it changes when the runner starts on an empty disk."""


class Subject(Model):
    """Something that a project wants to launch, for a runner to inspect."""

    project: Name
    name: Text
    profile: Profile | None = None
    command: Command | None = None
    wanted: list[Text] = []
    """The capabilities that its roles require or prefer, so that costly probes run only when needed."""

    @property
    def id(self) -> str:
        return digest(self)[:24]


def basis(harness: Provider, sandbox: Provider) -> str:
    """A digest of what a plan relied on. The runner launches only while it still finds the same."""
    found = [
        (provider.name, provider.version, {each.name: each.support for each in provider.capabilities})
        for provider in (harness, sandbox)
    ]
    return digest(found)[:24]


class Plan(Model):
    """The effective plan for launching one subject."""

    sandbox: Text
    basis: str
    wanted: list[Text] = []
    """As in the `Subject` that was inspected."""
    digest: str
    journal: Text = ""
    """Only the runner that has this journal knows whether it has launched, so no other may."""


class Verdict(Model):
    """Whether one profile may play one role, or one check or `setup` may run."""

    kind: Literal["role", "check", "setup"]
    name: Text
    profile: Name | None = None
    harness: Text = ""
    """The harness and its version."""
    sandbox: Text = ""
    effective: list[Text] = []
    evidence: list[Capability] = []
    """How each effective capability was shown. Only a rehearsal carries it, to keep events small."""
    unsupported: list[Capability] = []
    """Required, and neither provided nor accepted as a degradation."""
    degraded: list[Capability] = []
    """Required, not provided in full, and accepted by name."""
    missed: list[Capability] = []
    """Preferred, and not provided."""
    plan: Plan | None = None
    """Present exactly when nothing is unsupported."""
