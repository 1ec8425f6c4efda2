import pytest


@pytest.fixture
def stage(request):
    """The stand-in that the test is parametrized with; else its class's `FAKE`, or its module's."""
    fake = getattr(request, "param", None) or getattr(request.cls, "FAKE", None) or request.module.FAKE
    with fake().running() as service:
        yield service
