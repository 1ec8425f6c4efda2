"""For each preset, the profile that points it at a scripted model, with retries off where they can be."""

from pathlib import Path

from pydantic import JsonValue

from workcore.testing.model.script import ScriptedModel

Entry = dict[str, JsonValue]

# A literal key would be refused in `workcore.yaml`, and a variable would have to reach the runner.
_KEY: Entry = {"secret": f"file:{Path(__file__).resolve().with_name('dummy-key.txt')}"}


def profile(preset: str, model: ScriptedModel) -> Entry:
    """An entry for `profiles:` in `workcore.yaml`, whose sandbox reaches the server and nothing else."""
    sandbox: Entry = {"network": "none", "ports": [model.port]}
    return {"harness": preset, "sandbox": sandbox, **_PRESETS[preset](model.url)}


def _claude(url: str) -> Entry:
    return {"env": {"ANTHROPIC_API_KEY": _KEY, "ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_MAX_RETRIES": "0"}}


def _codex(url: str) -> Entry:
    provider: Entry = {
        "name": "scripted",
        "base_url": f"{url}/v1",
        "wire_api": "responses",
        "env_key": "OPENAI_API_KEY",
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    native: Entry = {"model_provider": "scripted", "model_providers": {"scripted": provider}}
    return {"env": {"OPENAI_API_KEY": _KEY}, "native": native}


def _opencode(url: str) -> Entry:
    provider: Entry = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "{env:OPENAI_API_KEY}"},
        "models": {"scripted": {"limit": {"context": 200_000, "output": 8000}}},
    }
    native: Entry = {"provider": {"scripted": provider}, "enabled_providers": ["scripted"]}
    return {"model": "scripted/scripted", "env": {"OPENAI_API_KEY": _KEY}, "native": native}


def _gemini(url: str) -> Entry:
    # With no model named, Gemini first asks one model which other to use.
    env: Entry = {"GEMINI_API_KEY": _KEY, "GOOGLE_GEMINI_BASE_URL": url}
    return {"model": "gemini-2.5-pro", "env": env, "native": {"general": {"maxAttempts": 1}}}


def _hermes(url: str) -> Entry:
    model: Entry = {
        "provider": "custom",
        "default": "scripted",
        "base_url": f"{url}/v1",
        "api_key": "${OPENAI_API_KEY}",
        "context_length": 200_000,
    }
    return {"env": {"OPENAI_API_KEY": _KEY}, "native": {"model": model}}


_PRESETS = {"claude": _claude, "codex": _codex, "opencode": _opencode, "gemini": _gemini, "hermes": _hermes}
