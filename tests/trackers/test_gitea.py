"""The Gitea provider, against a real Gitea."""

import pytest

from tests.trackers.forge import Repository
from workcore.testing.conformance.tracker import ForgeSuite


@pytest.fixture(scope="module")
def stage(gitea):
    with Repository(*gitea).hooked() as repository:
        yield repository


class TestGitea(ForgeSuite):
    pass
