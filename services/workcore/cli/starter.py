"""A first `workcore.yaml`, from what a repository holds.

Checks have no network and a home of their own, so every recipe has `setup` leave what it downloads
inside the workspace, in a folder that Git ignores.
"""

import json
import re
import shlex
import subprocess
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

DEPS = ".deps"
_TEST_GROUPS = ("test", "tests", "testing", "dev")


@dataclass(frozen=True)
class Recipe:
    name: str
    setup: list[str]
    check: str | None
    exports: list[str] = field(default_factory=list)
    """Variables that both the set-up and the check need. They hold `$PWD`, so a shell must set them."""


def starter(root: Path, harnesses: Sequence[str], schema: str | Path) -> str:
    """The file's text. `harnesses` are the usable ones, in order of preference."""
    recipes = [recipe for find in (_python, _node, _cargo, _go) if (recipe := find(root))]
    checks = [recipe for recipe in recipes if recipe.check]
    if target := _make_target(root):
        exports = [export for recipe in recipes for export in recipe.exports]
        checks = [Recipe("test", [], f"make {target}", exports)]
    if hooks := _pre_commit(root):
        recipes.append(hooks)
        checks.append(hooks)
    sections = [
        [
            f"# yaml-language-server: $schema={schema}",
            "# Every key is optional. Try it: workcore check --run",
        ],
        _profiles(harnesses),
        _setup(recipes),
        _checks(checks),
        _workspace(root),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def _profiles(harnesses: Sequence[str]) -> list[str]:
    if not harnesses:
        return ["# No agent is ready yet: workcore doctor --install claude, then workcore login claude"]
    lines = [f"  {name}: {{harness: {name}}}" for name in harnesses]
    return ["# Each role takes the first of these, and the next when one runs out.", "profiles:", *lines]


def _setup(recipes: list[Recipe]) -> list[str]:
    comment = "# Runs once per workspace, with the network. Only what it leaves in the workspace is kept."
    if not recipes:
        return [comment, "# setup: make deps"]
    commands = [command for recipe in recipes for command in recipe.setup]
    exports = [export for recipe in recipes for export in recipe.exports]
    if any(DEPS in each for each in (*commands, *exports)):
        commands.insert(0, f"mkdir -p {DEPS} && echo '*' > {DEPS}/.gitignore")
    return [comment, *_script("setup", exports, commands)]


def _checks(recipes: list[Recipe]) -> list[str]:
    comment = "# Run after every edit, without the network. A failure goes back to the agent."
    if not recipes:
        return [comment, "# checks:", "#   test: make test"]
    lines = [line for each in recipes for line in _script(each.name, each.exports, [str(each.check)])]
    return [comment, "checks:", *(f"  {line}" for line in lines)]


def _script(key: str, exports: list[str], commands: list[str]) -> list[str]:
    *first, last = [*(f"export {export}" for export in exports), *commands]
    if not first:
        return [f"{key}: {last}"]
    return [f"{key}: >-", *(f"  {command} &&" for command in first), f"  {last}"]


def _workspace(root: Path) -> list[str]:
    if not ((root / ".env").is_file() and _git_lists(root, "check-ignore", ".env")):
        return []
    comment = "# Copied from your checkout and never committed. Agents can read it."
    return [comment, "workspace:", "  copy: [.env]"]


def _git_lists(root: Path, *arguments: str) -> bool:
    return bool(subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False).stdout)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _make_target(root: Path) -> str | None:
    text = "\n".join(_text(root / name) for name in ("GNUmakefile", "makefile", "Makefile"))
    return next((name for name in ("test", "check") if re.search(rf"(?m)^{name} *:(?!:?=)", text)), None)


def _python(root: Path) -> Recipe | None:
    try:
        pyproject = tomllib.loads(_text(root / "pyproject.toml"))
    except tomllib.TOMLDecodeError:
        pyproject = {}
    extras = [
        name for name in _TEST_GROUPS if name in pyproject.get("project", {}).get("optional-dependencies", {})
    ]
    groups = [name for name in _TEST_GROUPS if name in pyproject.get("dependency-groups", {})]
    tested = _git_lists(root, "ls-files", ":(glob)**/test_*.py", ":(glob)**/*_test.py")
    exports = ['PATH="$PWD/.venv/bin:$PATH"']
    if lock := _text(root / "uv.lock"):
        options = [*(f"--extra {name}" for name in extras), *(f"--group {name}" for name in groups)]
        setup, pip = [" ".join(["uv sync --frozen", *options])], "uv pip"
        exports += [f'UV_PYTHON_INSTALL_DIR="$PWD/{DEPS}/python"', "UV_NO_SYNC=1"]
    elif (lock := _text(root / "poetry.lock")) or "poetry" in pyproject.get("tool", {}):
        setup, pip = (
            [" ".join(["poetry install", *(f"--extras {name}" for name in extras)])],
            "poetry run pip",
        )
        exports.append("POETRY_VIRTUALENVS_IN_PROJECT=true")
    else:
        files = [f"requirements{end}.txt" for end in ("", "-dev", "_dev", "-test", "_test")]
        wanted = [f"-r {name}" for name in files if (root / name).is_file()]
        if "project" in pyproject or (root / "setup.py").is_file():
            wanted.append("-e " + shlex.quote(f".[{','.join(extras)}]" if extras else "."))
        if not (wanted or tested):
            return None
        setup, pip = ["python3 -m venv .venv && echo '*' > .venv/.gitignore"], "python -m pip"
        if groups:
            setup.append(f"{pip} install 'pip>=25.1'")
        if wanted := [*wanted, *(f"--group {name}" for name in groups)]:
            setup.append(" ".join([f"{pip} install", *wanted]))
    if tested and 'name = "pytest"' not in lock:
        setup.append(f"{pip} install pytest")
    return Recipe("pytest", setup, "python -m pytest" if tested else None, exports)


def _node(root: Path) -> Recipe | None:
    try:
        package = dict(json.loads(_text(root / "package.json")))
        script = dict(package.get("scripts") or {}).get("test")
    except (ValueError, TypeError):
        return None
    exports = [f'COREPACK_HOME="$PWD/{DEPS}/corepack"'] if "packageManager" in package else []
    if (root / "pnpm-lock.yaml").is_file():
        manager, install = "pnpm", "install --frozen-lockfile"
    elif "__metadata:" in _text(root / "yarn.lock"):
        manager, install = "yarn", "install --immutable"
        exports.append(f'YARN_GLOBAL_FOLDER="$PWD/{DEPS}/yarn"')
    elif (root / "yarn.lock").is_file():
        manager, install = "yarn", "install --frozen-lockfile"
    else:
        manager, install = (
            "npm",
            "ci" if (root / "package-lock.json").is_file() else "install --no-package-lock",
        )
    tested = script and "no test specified" not in str(script)
    return Recipe(manager, [f"{manager} {install}"], f"{manager} test" if tested else None, exports)


def _cargo(root: Path) -> Recipe | None:
    exports = [f'CARGO_HOME="$PWD/{DEPS}/cargo"']
    recipe = Recipe("cargo", ["cargo fetch"], "cargo test --offline", exports)
    return recipe if (root / "Cargo.toml").is_file() else None


def _go(root: Path) -> Recipe | None:
    # Without -modcacherw the downloads are read-only, which would hinder removing the workspace.
    exports = [f'GOPATH="$PWD/{DEPS}/go"', "GOFLAGS=-modcacherw"]
    return (
        Recipe("go", ["go mod download"], "go test ./...", exports) if (root / "go.mod").is_file() else None
    )


def _pre_commit(root: Path) -> Recipe | None:
    if not (root / ".pre-commit-config.yaml").is_file():
        return None
    tools = f"{DEPS}/tools"
    setup = [
        f"python3 -m venv {tools} && {tools}/bin/pip install pre-commit",
        f"{tools}/bin/pre-commit install-hooks",
    ]
    exports = [f'PRE_COMMIT_HOME="$PWD/{DEPS}/pre-commit"']
    return Recipe("pre-commit", setup, f"{tools}/bin/pre-commit run --all-files", exports)
