"""A user whose agents are the real harness programs. Only the model is scripted."""

from contextlib import contextmanager

from tests.users import TOOLS, user_in
from workcore.providers.registry import installed
from workcore.providers.tools import Tools
from workcore.testing.model.server import ModelServer
from workcore.testing.needs import need


@contextmanager
def real_user(folder, *presets):
    programs = ["srt", *(installed("harnesses")[preset].load()().package.program for preset in presets)]
    for program in programs:
        need(
            Tools(TOOLS, {"PATH": ""}).find(program),
            f"{program} in .tools: `make test-harnesses` installs it",
        )
    with ModelServer() as server, user_in(folder, tools=TOOLS) as user:
        yield user, server


def story(work):
    return [
        (each["role"], each["profile"], each["continuation"], each["outcome"]) for each in work["attempts"]
    ]
