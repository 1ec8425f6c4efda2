"""Write the generated documents, or with `--check`, fail if they differ from the models."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from workcore.contracts.schemas import FOLDER
from workcore.contracts.schemas.documents import documents

COMMAND = "python -m workcore.contracts.schemas"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if a file is outdated")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the files are")
    options = parser.parse_args(arguments)
    outdated = False
    for name, text in documents().items():
        path = options.folder / name
        if not options.check:
            path.write_text(text, encoding="utf-8")
        elif not path.is_file() or path.read_text(encoding="utf-8") != text:
            print(f"{path} differs from the models; run `{COMMAND}`", file=sys.stderr)
            outdated = True
    return int(outdated)


if __name__ == "__main__":
    sys.exit(main())
