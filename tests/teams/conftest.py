from tests.teams.rig import pytest_itemcollected, team  # noqa: F401
