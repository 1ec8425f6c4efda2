"""An agent's private home, which holds whatever the last attempt left there."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from workcore.adapters.runner.git.disk import erase


def reset_home(home: Path, *, keep: Sequence[str], files: Mapping[str, str | Path]) -> None:
    """Leave only what matches `keep`, then write `files`. No process may be using the home.

    Settings, hooks, shell profiles and links all go, so that no attempt configures the next, and no
    link leads these writes elsewhere.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    _prune(home, [PurePosixPath(each).parts for each in keep])
    for name, content in files.items():
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            with path.open("x", encoding="utf-8") as file:
                file.write(content)


def _prune(folder: Path, keep: Sequence[tuple[str, ...]]) -> None:
    folder.chmod(0o700)
    for entry in list(folder.iterdir()):
        below = [rest for first, *rest in keep if fnmatchcase(entry.name, first)]
        if entry.is_symlink():
            entry.unlink()
        elif [] in below:
            continue
        elif below and entry.is_dir():
            _prune(entry, [tuple(each) for each in below])
        else:
            erase(entry)
