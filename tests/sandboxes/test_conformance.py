import pytest

from workcore.adapters.runner.sandboxes.bubblewrap import Bubblewrap
from workcore.adapters.runner.sandboxes.container import Container
from workcore.adapters.runner.sandboxes.external import External
from workcore.adapters.runner.sandboxes.srt import Srt
from workcore.contracts.capabilities import Can
from workcore.testing.conformance.sandbox import TRIALS, Bench, SandboxConformance
from workcore.testing.needs import need

REACHING = frozenset({Can.NETWORK_OPEN, Can.NETWORK_PORTS})
CONFINING = REACHING | {Can.WRITE_CONFINED, Can.READ_CONFINED, Can.PROCESSES_CONTAINED, Can.NETWORK_NONE}


class TestBubblewrap(SandboxConformance):
    promises = CONFINING

    @pytest.fixture
    def sandbox(self, tools):
        return Bubblewrap(tools)


class TestSrt(SandboxConformance):
    promises = CONFINING | {Can.NETWORK_HOSTS}

    @pytest.fixture
    def sandbox(self, tools):
        need(tools.find("srt"), "srt")
        return Srt(tools)


class TestContainer(SandboxConformance):
    promises = CONFINING | {Can.MEMORY_LIMIT, Can.CPU_LIMIT}

    @pytest.fixture
    def sandbox(self, podman):
        return Container(podman)


class TestExternal(SandboxConformance):
    promises = REACHING

    @pytest.fixture
    def sandbox(self, tools):
        return External(tools)


@pytest.mark.parametrize("promise", sorted(TRIALS.keys() - REACHING))
async def test_the_suite_fails_a_sandbox_that_enforces_nothing(tools, tmp_path, promise):
    with pytest.raises(AssertionError) as failure:
        await TRIALS[promise](Bench(External(tools), tmp_path))
    assert failure.traceback[-1].name == TRIALS[promise].__name__
