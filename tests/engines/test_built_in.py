import pytest

from workcore.testing.conformance.flow import GATED, REVIEWED, FlowSuite, Stage


class TestBuiltIn(FlowSuite):
    @pytest.fixture
    def stage(self, deployment):
        return Stage(deployment.client, REVIEWED, GATED, deployment.flows.restart)
