"""Google's Gemini CLI."""

import json
from pathlib import Path

from workcore.adapters.runner.harnesses.preset import SHELL, Order, Preset, Settings, Setup, merged
from workcore.providers.harness import Login, Package

_DEFAULTS: Settings = {
    # Three attempts take about fifteen seconds. The default ten take over three minutes.
    "general": {"maxAttempts": 3, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"folderTrust": {"enabled": False}},
}


class Gemini(Preset):
    name = "gemini"
    package = Package("npm", "@google/gemini-cli", "0.72.0", "gemini")
    credentials = ("GEMINI_API_KEY",)
    hosts = ("generativelanguage.googleapis.com",)
    login_hosts = ("oauth2.googleapis.com", "www.googleapis.com", "cloudcode-pa.googleapis.com")
    login_file = ".gemini/oauth_creds.json"
    sessions = (".gemini/tmp/*/chats", ".gemini/tmp/*/.project_root", ".gemini/projects.json")
    steering = ("gemini.md", ".gemini", ".geminiignore", ".agents")
    asks = {"execute": "a command that it takes for harmless, such as `cat`, runs unasked", "edit": SHELL}

    def setup(self, order: Order) -> Setup:
        method = "oauth-personal" if order.login else "gemini-api-key"
        settings = merged(_DEFAULTS, {"security": {"auth": {"selectedType": method}}}, order.profile.native)
        files: dict[str, str | Path] = {".gemini/settings.json": json.dumps(settings)}
        if order.login:
            # A refresh replaces the link, which loses nothing: Google's refresh tokens can be used again.
            files[self.login_file] = order.login
        return Setup(
            mode="default" if order.guarded else "yolo",
            arguments=["--acp"],
            # Otherwise a second process does the work, and the first holds the pipes when that one dies.
            env={"GEMINI_CLI_NO_RELAUNCH": "true"},
            files=files,
        )

    def login_command(self, program: Path, folder: Path) -> Login:
        """It has no login command: it offers to sign in when it starts."""
        return Login([str(program)], {"GEMINI_CLI_HOME": str(folder)})
