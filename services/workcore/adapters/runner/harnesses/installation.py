"""An installed copy of a harness, known from its files alone: starting one takes seconds."""

import json
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from workcore.providers.harness import Package
from workcore.providers.tools import Tools


@dataclass(frozen=True)
class Installation:
    program: Path
    version: str
    """Empty when the program did not come from its package."""
    files: list[Path]
    """What it needs to read in order to run."""


def locate(package: Package, tools: Tools) -> Installation | None:
    if (found := tools.find(package.program)) is None:
        return None
    program = found.resolve()
    known = _from_npm(package, program) if package.manager == "npm" else _from_pip(package, program)
    return known or Installation(program, "", [program])


def _from_npm(package: Package, program: Path) -> Installation | None:
    for folder in program.parents:
        with suppress(OSError, ValueError, KeyError):
            manifest = json.loads((folder / "package.json").read_bytes())
            if manifest["name"] == package.name:
                # Its dependencies can lie beside it.
                modules = [each for each in folder.parents if each.name == "node_modules"]
                return Installation(program, manifest["version"], modules[-1:] or [folder])
    return None


def _from_pip(package: Package, program: Path) -> Installation | None:
    prefix = program.parent.parent
    sites = list(prefix.glob("lib/python*/site-packages"))
    for each in distributions(name=package.name.partition("[")[0], path=list(map(str, sites))):
        if not (prefix / "pyvenv.cfg").exists():
            return Installation(program, each.version, [program, *sites])
        python = (prefix / "bin/python").resolve()
        return Installation(program, each.version, [prefix, python, python.parent.parent / "lib"])
    return None
