"""Installs the named programs into an image. Unlike `doctor`, it adds no server and probes no sandbox."""

import sys

from workcore.embedded.install.catalog import with_dependencies
from workcore.embedded.install.plan import plan
from workcore.embedded.install.survey import look
from workcore.providers.tools import Tools
from workcore.runtime.settings import Settings

if __name__ == "__main__":
    tools = Tools(Settings().tools_folder)
    missing = [each for each in with_dependencies(sys.argv[1:]) if look(each, tools).state != "ok"]
    for step in plan(missing, tools):
        print(step.description, flush=True)
        step.take()
