"""From a flow's `engine` and `options` to a connection. An engine's SDK is first imported here."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from pydantic import JsonValue, ValidationError

from workcore.contracts.config import Engine as Named
from workcore.contracts.config import Secret
from workcore.contracts.config_rules import unknown
from workcore.providers.engine import Engine, EngineDown, EngineRefusal
from workcore.providers.registry import installed
from workcore.providers.secrets import SecretUnavailable, reveal


@asynccontextmanager
async def connected(named: Named, environ: Mapping[str, str]) -> AsyncIterator[Engine]:
    # Importing takes a second, and a secret store may block.
    engine = await asyncio.to_thread(_engine, named, environ)
    async with engine.connected():
        yield engine


def _engine(named: Named, environ: Mapping[str, str]) -> Engine:
    engines = installed("engines")
    if named.engine not in engines:
        raise EngineRefusal(unknown("engine", named.engine, sorted(engines)))
    try:
        kind: type[Engine] = engines[named.engine].load()
    except ModuleNotFoundError as error:
        remedy = f"run `pip install 'workcore[{named.engine}]'` where the engines service runs"
        raise EngineRefusal(f"{error.name} is not installed; {remedy}") from None
    try:
        return kind(
            {name: _revealed(value, environ) for name, value in named.options.items() if name != "input"}
        )
    except ValidationError as error:
        wrong = (f"`options.{'.'.join(map(str, each['loc']))}`: {each['msg']}" for each in error.errors())
        raise EngineRefusal("; ".join(wrong)) from None
    except SecretUnavailable as error:
        # An embedded stack that has restarted gets its variables back with the next command.
        raise EngineDown(str(error)) from None


def _revealed(value: JsonValue, environ: Mapping[str, str]) -> JsonValue:
    is_secret = isinstance(value, dict) and list(value) == ["secret"]
    return reveal(Secret.model_validate(value), environ) if is_secret else value
