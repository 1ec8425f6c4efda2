"""This process's `WORKCORE_*` settings, with a wrong one told as bad input."""

from pydantic import ValidationError
from pydantic_settings import SettingsError

from workcore.cli.exits import BadInput
from workcore.runtime.settings import Settings


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        wrong = [f"WORKCORE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()]
        raise BadInput("\n".join(wrong)) from None
    except SettingsError as error:
        raise BadInput(f'{error}; write a list as JSON, such as ["gpu"]') from None
