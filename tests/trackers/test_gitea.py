"""The Gitea provider, against a real Gitea."""

import pytest

from tests.trackers.forge import Repository, eventually
from workcore.contracts.signals import Signal
from workcore.providers.tracker import Account, Gone, connect
from workcore.testing.conformance.tracker import ForgeSuite


@pytest.fixture(scope="module")
def stage(gitea):
    with Repository(*gitea).hooked() as repository:
        yield repository


class TestGitea(ForgeSuite):
    page = 50


def test_a_failed_status_leads_to_the_log_of_its_own_job(forge):
    """No Actions runner is here, so the job never starts, and Gitea has no log to give for it."""
    workflow = b"on: [push]\njobs:\n  lint:\n    runs-on: any\n    steps: [{run: exit 1}]\n"
    commit = forge.push("workcore/ci", ".gitea/workflows/ci.yml", content=workflow)
    [status] = eventually(lambda: forge.call("GET", f"statuses/{commit}"))
    failed = Signal(
        id="1", key="any", action="failed", at=status["updated_at"], commit=commit, url=status["target_url"]
    )
    as_owner = Account(forge.account.connection, {"FORGE_TOKEN": forge.tokens["alice"]})
    with pytest.raises(Gone, match="job not started"):
        connect(as_owner).log_tail(failed)
