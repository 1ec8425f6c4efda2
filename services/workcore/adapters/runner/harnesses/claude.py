"""Claude Code, through the ACP project's adapter."""

import json
import re
from pathlib import Path

from workcore.adapters.runner.harnesses.preset import SHELL, Order, Preset, Settings, Setup, merged, naming
from workcore.contracts.config import Profile, ToolKind
from workcore.providers.harness import Dialect, Login, Package

_TOOLS: dict[ToolKind, list[str]] = {
    "execute": ["Bash"],
    "edit": ["Edit", "Write", "NotebookEdit"],
}
# They would change the mode or the folder, or run a command as a kind of tool other than `execute`.
_WAYS_ROUND = [
    "EnterPlanMode",
    "ExitPlanMode",
    "EnterWorktree",
    "Monitor",
    "PowerShell",
    "Skill",
    "Agent",
    "Workflow",
]

# With the prefixes that Bedrock gives them.
_IDS = r"([a-z]+\.)*claude-"

# Keeps the tokens apart from settings and sessions, so that Works share nothing else.
_TOKENS = "CLAUDE_SECURESTORAGE_CONFIG_DIR"


class Claude(Preset):
    name = "claude"
    package = Package("npm", "@agentclientprotocol/claude-agent-acp", "0.117.1", "claude-agent-acp")
    credentials = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")
    hosts = ("api.anthropic.com",)
    login_hosts = ("platform.claude.com",)
    login_file = "tokens/.credentials.json"
    sessions = (".claude/projects/*/*.jsonl",)
    steering = ("claude.md", "claude.local.md", ".claude", ".mcp.json")
    asks = {"execute": None, "edit": SHELL}
    dialect = Dialect(
        totals_restart=True, chatter=re.compile(r"^\[session/|_CAN_USE_TOOL_SHADOWED|--trace-warnings")
    )

    def brings_provider(self, profile: Profile) -> bool:
        """Such as `CLAUDE_CODE_USE_BEDROCK`."""
        return any(name.startswith("CLAUDE_CODE_USE_") for name in profile.env)

    def setup(self, order: Order) -> Setup:
        env = {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Or an older model is replaced by the newest of its family.
            "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
            # About fifteen seconds. The default takes three minutes, even with a wrong key.
            "CLAUDE_CODE_MAX_RETRIES": "5",
            # Without it, root may not bypass permissions.
            "IS_SANDBOX": "1",
        }
        if order.login:
            env[_TOKENS] = str(order.login.parent)
        settings = merged(
            {"autoMemoryEnabled": False}, order.profile.native, naming(order.profile.model, _IDS)
        )
        return Setup(
            mode="default" if order.guarded else "bypassPermissions",
            env=env,
            files={".claude/settings.json": json.dumps(settings)},
            meta={"claudeCode": {"options": _guards(order)}} if order.guarded else {},
            # It locks the folder and replaces the file when it refreshes a token.
            write=[order.login.parent] if order.login else [],
        )

    def login_command(self, program: Path, folder: Path) -> Login:
        env = {"CLAUDE_CONFIG_DIR": str(folder / "config"), _TOKENS: str(folder / "tokens")}
        return Login([str(program), "--cli", "auth", "login"], env)


def _guards(order: Order) -> Settings:
    """Given with the session, where they outrank every settings file, and no agent can edit them."""
    tools = [tool for kind in sorted(order.guarded) for tool in _TOOLS.get(kind, [])]
    settings: Settings = {"permissions": {"ask": [*tools]}, "disableAllHooks": True}
    return {"settings": settings, "disallowedTools": [*_WAYS_ROUND]}
