"""This process's `WORKCORE_*` settings, with a wrong one told as bad input."""

import os
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsError

from workcore.cli.exits import BadInput
from workcore.runtime.settings import Settings

Read = TypeVar("Read", bound=BaseSettings)


def read_settings() -> Settings:
    return read(Settings)


def read(kind: type[Read]) -> Read:
    """From the environment, or else from files of the same names in the folder `WORKCORE_SECRETS`."""
    folder = os.environ.get("WORKCORE_SECRETS") or None
    if folder and not Path(folder).is_dir():
        raise BadInput(f"WORKCORE_SECRETS: {folder} is no folder; `workcore credentials` makes such folders")
    try:
        return kind(_secrets_dir=folder)
    except ValidationError as error:
        wrong = [f"WORKCORE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()]
        raise BadInput("\n".join(wrong)) from None
    except SettingsError as error:
        raise BadInput(f'{error}; write a list as JSON, such as ["gpu"]') from None
