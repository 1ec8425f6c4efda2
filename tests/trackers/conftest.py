import pytest

from tests.trackers.forge import Repository, running_gitea


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def forge(gitea):
    return Repository(*gitea)
