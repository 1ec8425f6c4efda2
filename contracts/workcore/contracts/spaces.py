"""All that was applied to a space."""

from workcore.contracts.base import Model
from workcore.contracts.config import Config, WrittenConfig


class SpaceConfig(Model):
    """As it was written. It names secrets and holds none."""

    space: WrittenConfig = Config()
    projects: dict[str, WrittenConfig] = {}
