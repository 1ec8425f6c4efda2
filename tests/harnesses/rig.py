"""A preset in the real sandbox, launched as the runner launches it."""

import json
import os
import subprocess
from pathlib import Path

from tests.conftest import TOOLS
from workcore.adapters.runner.acp.conversation import Conversation
from workcore.adapters.runner.harnesses.catalog import harness_of
from workcore.adapters.runner.harnesses.preset import merged
from workcore.adapters.runner.sandboxes.defaults import confine
from workcore.adapters.runner.sandboxes.srt import Srt
from workcore.contracts.config import Profile
from workcore.providers.harness import Surroundings
from workcore.testing.listener import Heard
from workcore.testing.model import profiles
from workcore.testing.needs import need


class SandboxedRig:
    key = "dummy-key-for-the-scripted-model"

    def __init__(self, preset, model, folder: Path):
        self.entry = profiles.profile(preset, model)
        self.entry["env"] = {
            name: value if isinstance(value, str) else self.key for name, value in self.entry["env"].items()
        }
        self.harness = harness_of(Profile(harness=preset))
        self.data = folder / "data"
        self.workspace, self.home = self.data / "workspace", self.data / "home"
        self.around = Surroundings(profile_name=preset, tools=TOOLS, environ={}, login=self.data / "login")
        need(TOOLS.find("srt"), "srt")
        need(self.support("harness.installed") == "exact", self.harness.package.program)
        subprocess.run(["git", "init", "-q", self.workspace], check=True)

    def log_in(self, tokens):
        file = self.around.login / self.harness.login_file
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(tokens))

    def support(self, capability):
        provider = self.harness.inspect(Profile.model_validate(self.entry), self.around)
        return next(each.support for each in provider.capabilities if each.name == capability)

    async def attempt(
        self,
        prompt="Fix it.",
        *,
        heard=None,
        access="write",
        permissions=None,
        resume=None,
        stop=None,
        keys=None,
    ):
        profile = Profile.model_validate(merged(self.entry, keys or {}))
        launch = self.harness.launch(profile, self.around, home=self.home, permissions=permissions or {})
        confinement = confine(
            profile.sandbox,
            workspace=self.workspace,
            access=access,
            home=self.home,
            data=self.data,
            tools=TOOLS,
            environ={"PATH": os.defpath},
            read=[*launch.read, self.workspace / ".git"],
            write=launch.write,
            env=launch.env,
            hosts=launch.hosts,
        )
        heard = heard or Heard()
        async with Srt(TOOLS).start(launch.argv, confinement) as running:
            conversation = Conversation(
                running.process, launch, heard, workspace=self.workspace, resume=resume
            )
            try:
                return await conversation.run(prompt, stop)
            finally:
                print(heard.tail[-3000:])
