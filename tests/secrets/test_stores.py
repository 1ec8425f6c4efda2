import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import keyring
import pytest
from keyring.backends import SecretService, fail
from tenacity import Retrying, stop_after_delay, wait_fixed

from workcore.contracts.config import Secret
from workcore.providers.secrets import SecretUnavailable, reveal
from workcore.providers.tools import Tools
from workcore.testing.conformance.secrets import SecretStoreSuite, Shelf
from workcore.testing.needs import need

TOOLS = Tools(Path(__file__).parents[2] / ".tools")


@contextmanager
def running(program, *arguments, env):
    need(path := TOOLS.find(program), program)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([path, *arguments], env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(action):
    return Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.05), reraise=True)(action)


def refusal(reference, environ):
    with pytest.raises(SecretUnavailable) as raised:
        reveal(Secret(secret=reference), environ)
    return str(raised.value)


class TestEnv(SecretStoreSuite):
    @pytest.fixture
    def shelf(self):
        environ = {}
        return Shelf("env:KEY", "env:OTHER", lambda value: environ.update(KEY=value), environ)


class TestFile(SecretStoreSuite):
    @pytest.fixture
    def shelf(self, tmp_path):
        return Shelf("file:~/key", "file:~/other", (tmp_path / "key").write_text, {"HOME": str(tmp_path)})

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
    def test_what_an_editor_adds_is_not_part_of_the_value(self, shelf, tmp_path, encoding):
        (tmp_path / "key").write_bytes("value\r\n".encode(encoding))
        assert shelf.reveal() == "value"

    def test_only_a_file_with_a_full_path_is_read(self, tmp_path):
        assert "relative" in refusal("file:key", {})
        assert "no such file" in refusal(f"file:{tmp_path}", {})


@pytest.fixture(scope="module")
def bus(tmp_path_factory):
    home = tmp_path_factory.mktemp("keyring")
    env = {"HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
    # Without service folders, the bus cannot start a second, locked keyring by itself.
    (home / "bus.conf").write_text(
        f"<busconfig><listen>unix:dir={home}</listen><policy context='default'><allow own='*'/>"
        "<allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>"
    )
    with running("dbus-daemon", f"--config-file={home}/bus.conf", "--print-address", env=env) as bus:
        env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        options = ("--foreground", "--unlock", "--components=secrets")
        with running("gnome-keyring-daemon", *options, env=env) as daemon:
            daemon.stdin.write("password")
            daemon.stdin.close()
            yield env["DBUS_SESSION_BUS_ADDRESS"]


class TestKeyring(SecretStoreSuite):
    """GNOME Keyring, on a session bus of its own."""

    @pytest.fixture
    def shelf(self, bus, monkeypatch):
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus)
        monkeypatch.setattr(keyring.core, "_keyring_backend", SecretService.Keyring())
        eventually(lambda: SecretService.Keyring.priority)
        return Shelf("keyring:a/b/me", "keyring:a/b/you", lambda v: keyring.set_password("a/b", "me", v), {})

    def test_a_machine_without_a_keyring_is_told_what_to_use(self, monkeypatch):
        monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
        assert "env: or file:" in refusal("keyring:a/b", {})


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ("-dev", "-dev-root-token-id=root", f"-dev-listen-address={address}", "-log-level=error")
    with (
        running("vault", "server", *options, env={"HOME": str(tmp_path_factory.mktemp("vault"))}),
        httpx.Client(base_url=f"http://{address}/v1", headers={"X-Vault-Token": "root"}) as client,
    ):
        eventually(lambda: client.post("secret/data/app", json={"data": {}}).raise_for_status())
        yield client


class TestVault(SecretStoreSuite):
    @pytest.fixture
    def shelf(self, vault):
        def put(value):
            vault.post("secret/data/my app/ci", json={"data": {"key": value}}).raise_for_status()

        environ = {"VAULT_ADDR": str(vault.base_url.join("/")), "VAULT_TOKEN": "root"}
        return Shelf("vault:secret/my app/ci#key", "vault:secret/my app/ci#other", put, environ)

    def test_a_version_1_engine_on_a_nested_mount_is_read(self, vault, shelf):
        vault.post("sys/mounts/team/old", json={"type": "kv"}).raise_for_status()
        vault.post("team/old/app", json={"key": "value"}).raise_for_status()
        assert shelf.reveal("vault:team/old/app#key") == "value"

    def test_a_saved_token_reads_just_what_its_policy_allows(self, vault, shelf, tmp_path):
        shelf.put("value")
        policy = 'path "secret/data/my app/*" { capabilities = ["read"] }'
        vault.put("sys/policies/acl/app", json={"policy": policy}).raise_for_status()
        token = vault.post("auth/token/create", json={"policies": ["app"]}).json()["auth"]["client_token"]
        (tmp_path / ".vault-token").write_text(token)
        environ = {"VAULT_ADDR": shelf.environ["VAULT_ADDR"], "HOME": str(tmp_path)}
        assert reveal(Secret(secret=shelf.reference), environ) == "value"
        assert "denied" in refusal("vault:secret/app#key", environ)

    def test_each_failure_names_its_remedy(self, shelf, tmp_path):
        assert "vault kv put" in refusal("vault:secret/nothing#key", shelf.environ)
        assert "MOUNT/PATH#FIELD" in refusal("vault:secret/app", shelf.environ)
        assert "VAULT_ADDR" in refusal(shelf.reference, {})
        assert "vault login" in refusal(
            shelf.reference, {**shelf.environ, "VAULT_TOKEN": "", "HOME": str(tmp_path)}
        )
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            environ = {**shelf.environ, "VAULT_ADDR": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
            assert "no usable answer" in refusal(shelf.reference, environ)


@pytest.mark.parametrize(("module", "extra"), [("hvac", "vault"), ("keyring", "keyring")])
def test_a_missing_extra_says_what_to_install(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"workcore[{extra}]" in refusal(f"{extra}:a/b#c", {})
