import pytest

from tests.runtime.rig import Audience
from workcore.runtime import topology


@pytest.fixture
def audience():
    return Audience()


@pytest.fixture(autouse=True)
def quick_redelivery(monkeypatch):
    monkeypatch.setattr(topology, "ACK_WAIT_SECONDS", 1)
