import pytest

from tests.engines.rig import Deployment
from workcore.testing.conformance.flow import Play


@pytest.fixture(scope="package")
def deployment(postgres, migrated_template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    with Deployment(postgres, migrated_template, folder) as running:
        yield running


@pytest.fixture
def play(deployment, tmp_path):
    return Play(deployment.client, tmp_path)
