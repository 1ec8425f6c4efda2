"""OpenCode."""

import json
import re
from pathlib import Path

from workcore.adapters.runner.harnesses.preset import SHELL, Order, Settings, Setup, merged
from workcore.adapters.runner.harnesses.vendors import ANTHROPIC, GOOGLE, OPENAI, OPENROUTER, ManyVendors
from workcore.contracts.config import ToolKind
from workcore.providers.harness import Dialect, Login, Package

_TOOLS: dict[ToolKind, str] = {"execute": "bash", "edit": "edit"}
_DATA = ".local/share/opencode"
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")


class OpenCode(ManyVendors):
    name = "opencode"
    package = Package("npm", "opencode-ai", "1.19.5", "opencode")
    needs_node = False
    vendors = {"anthropic/": ANTHROPIC, "openai/": OPENAI, "google/": GOOGLE, "openrouter/": OPENROUTER}
    login_hosts = ("auth.openai.com", "chatgpt.com", "opencode.ai")
    login_file = "opencode/auth.json"
    sessions = (f"{_DATA}/opencode*.db*",)
    steering = ("agents.md", "claude.md", "opencode.json", "opencode.jsonc", ".opencode", ".claude")
    asks = {"execute": None, "edit": SHELL}
    # It has no setting for retries, and waits out a whole `retry-after` without a word over ACP.
    dialect = Dialect(
        retrying=re.compile(r'message="stream error".* small=false .*? error\.error="?(?P<error>.+?)"?$')
    )

    def setup(self, order: Order) -> Setup:
        # Its snapshots would copy the workspace into the home, where checkpoints do that already.
        defaults: Settings = {"share": "disabled", "snapshot": False}
        if not order.profile.model:
            # It would otherwise prefer a free hosted model to that of the vendor whose key it was given.
            defaults["disabled_providers"] = ["opencode"]
        config = merged(defaults, order.profile.native, _guards(order))
        env = {f"OPENCODE_DISABLE_{each}": "1" for each in _OFF}
        if key := order.env.get(GOOGLE.key):
            env["GOOGLE_GENERATIVE_AI_API_KEY"] = key
        return Setup(
            mode="build",
            arguments=["acp", "--print-logs", "--log-level", "ERROR"],
            env=env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)},
            files={f"{_DATA}/auth.json": order.login} if order.login else {},
        )

    def login_command(self, program: Path, folder: Path) -> Login:
        return Login([str(program), "auth", "login"], {"XDG_DATA_HOME": str(folder)})


def _guards(order: Order) -> Settings:
    """On the agent, whose rules outrank the general ones. A subagent would have rules of its own."""
    rules: Settings = {tool: "ask" for kind, tool in _TOOLS.items() if kind in order.guarded}
    return {"agent": {"build": {"permission": rules | {"task": "deny"}}}} if rules else {}
