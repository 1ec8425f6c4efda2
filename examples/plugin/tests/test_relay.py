"""The harness suite, on the real program in srt. Set WORKCORE_TOOLS to where `doctor --install` put both."""

import os
import subprocess

import pytest

from workcore.adapters.runner.acp.conversation import Conversation
from workcore.adapters.runner.sandboxes.defaults import confine
from workcore.contracts.config import Profile
from workcore.providers.harness import Surroundings
from workcore.providers.registry import installed
from workcore.providers.tools import Tools
from workcore.runtime.settings import Settings
from workcore.testing.conformance.harness import HarnessConformance
from workcore.testing.listener import Heard
from workcore.testing.model.server import ModelServer


class Rig:
    key = "dummy-key-for-the-scripted-model"

    def __init__(self, model, folder):
        self._harness, self._port, self._data = (
            installed("harnesses")["relay"].load()(),
            model.port,
            folder / "data",
        )
        self.workspace, self.home = self._data / "workspace", self._data / "home"
        self._tools, relay = Tools(Settings().tools_folder), {"RELAY_URL": model.url, "RELAY_KEY": self.key}
        self._around = Surroundings(
            profile_name="relay", tools=self._tools, environ=relay, login=folder / "login"
        )
        subprocess.run(["git", "init", "-q", self.workspace], check=True)

    def support(self, capability):
        found = self._harness.inspect(Profile(harness="relay"), self._around).capabilities
        return next(each.support for each in found if each.name == capability)

    async def attempt(
        self, prompt="Fix it.", *, heard=None, access="write", permissions=(), resume=None, stop=None, keys=()
    ):
        keys = dict(keys)
        keys["sandbox"] = keys.get("sandbox", {}) | {"network": "none", "ports": [self._port]}
        profile = Profile(harness="relay", env={"CLAUDE_CODE_MAX_RETRIES": "0"}, **keys)
        launch = self._harness.launch(profile, self._around, home=self.home, permissions=dict(permissions))
        places = {"workspace": self.workspace, "home": self.home, "data": self._data, "tools": self._tools}
        needs = {"read": [*launch.read, self.workspace / ".git"], "write": launch.write, "env": launch.env}
        confinement = confine(
            profile.sandbox,
            access=access,
            environ={"PATH": os.defpath},
            hosts=launch.hosts,
            **places,
            **needs,
        )
        async with (
            installed("sandboxes")["srt"].load()(self._tools).start(launch.argv, confinement) as running
        ):
            talk = Conversation(
                running.process, launch, heard or Heard(), workspace=self.workspace, resume=resume
            )
            return await talk.run(prompt, stop)


class TestRelay(HarnessConformance):
    other_model = ("haiku", "claude-haiku-5-5")
    native = ({"language": "Faroese"}, "Faroese")

    @pytest.fixture
    def model(self):
        with ModelServer() as server:
            yield server.model()

    @pytest.fixture
    def rig(self, model, tmp_path):
        return Rig(model, tmp_path)
