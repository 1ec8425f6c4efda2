"""An engine's pass counts only for the tree that its last steps saw."""

import pytest

from tests.kernel.runner import HANG
from tests.kernel.world import Kernel
from workcore.contracts import events as e
from workcore.testing.deciders import WORK


@pytest.mark.parametrize(
    ("afterwards", "unseen_by"),
    [([], "test"), (["review"], "test"), (["test"], None), (["execute"], None)],
)
def test_a_persons_edits_are_not_delivered_on_the_strength_of_earlier_checks(afterwards, unseen_by):
    kernel = Kernel(flows={"default": {"engine": "temporal", "run": "x"}}).run(review=[HANG])

    def take(*names):
        for name in names:
            what = {"check" if name == "test" else "role": name}
            kernel.tell(e.StepRequested(number=len(kernel.of(e.StepEnded)) + 1, **what), WORK, "engine")
            kernel.settle()

    take("plan", "execute", "test", "review")
    kernel.steer("open").steer("resume")
    take(*afterwards)
    kernel.tell(e.FlowEnded(passed=True, steps=0), WORK, "engine")
    kernel.settle()
    [finished] = kernel.of(e.WorkFinished)
    assert (finished.status, finished.branch) == ("failed" if unseen_by else "completed", "workcore/fix")
    assert not unseen_by or f"the tree changed after {unseen_by} saw it" in finished.reason
