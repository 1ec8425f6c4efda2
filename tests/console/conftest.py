import pytest

from tests.console.browsing import chromium, sign_in, window
from tests.users import workcore  # noqa: F401


# Playwright runs an event loop in this thread, so it must be gone before another module's tests start.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def client(workcore):  # noqa: F811
    with workcore.client() as client:
        yield client


@pytest.fixture
def stranger(browser):
    """A page that is not signed in."""
    with window(browser) as page:
        yield page


@pytest.fixture
def page(stranger, client):
    sign_in(stranger, client)
    return stranger
