"""The five services, the built-in flow and stand-in runners, driven as a person would."""

from contextlib import contextmanager

from tests.kernel.runner import Runner
from workcore.adapters.flow.steps import following
from workcore.capability import service as capability
from workcore.contracts import events as e
from workcore.contracts.config import Config
from workcore.contracts.envelope import Address, caused_by
from workcore.contracts.identity import Actor
from workcore.contracts.members import OWNER
from workcore.correlation import service as correlation
from workcore.gateway.state.effective import Generation
from workcore.handoff import service as handoff
from workcore.reaper import service as reaper
from workcore.resolver import service as resolver
from workcore.testing.deciders import World

SERVICES = {
    "resolver": resolver.DECIDERS,
    "capability": capability.DECIDERS,
    "handoff": handoff.DECIDERS,
    "correlation": correlation.DECIDERS,
    "reaper": reaper.DECIDERS,
}
ADA = Actor(name="ada", vouched="admin")
SPACE = Address(space="default")
CONFIG = {
    "repository": "/repo",
    "profiles": {"claude": {"harness": "claude"}, "codex": {"harness": "codex"}},
    "checks": {"test": "make test"},
}
SOLO = {"flows": {"default": ["execute"]}}


def flow(event):
    if step := following(event.data):
        yield caused_by(event, step, service="flow")


class Kernel(World):
    def __init__(self, seed=None, runners=None, adapters=None, **config):
        self.runners = [Runner()] if runners is None else runners
        super().__init__(
            SERVICES, {"flow": flow, **{r.name: r for r in self.runners}, **(adapters or {})}, seed
        )
        self.runner = self.runners[0] if self.runners else None
        self.config = CONFIG
        self.configure(**config)
        for runner in self.runners:
            self.beat(runner)

    def configure(self, **config):
        self.config = self.config | config
        self.tell(e.ConfigApplied(actor=OWNER, project="app", config=Config(**self.config)), SPACE)
        self.settle()
        assert not self.of(e.WorkRejected), self.of(e.WorkRejected)

    def beat(self, runner=None, **how):
        runner = runner or self.runner
        self.tell(runner.report(**how), SPACE, f"runner/{runner.name}")
        self.settle()

    def start(
        self, key="fix", objective="Fix the rounding", *, actor=ADA, settle=True, script=None, **choices
    ):
        for name, turns in (script or {}).items():
            self.runner.script[name] += turns
        self.tell(
            e.WorkRequested(actor=actor, objective=objective, **choices),
            Address(space="default", subject=key),
        )
        if settle:
            self.settle()
        return self

    def run(self, **script):
        return self.start(script=script)

    def steer(self, action, text=None, *, key="fix", actor=ADA, settle=True, **fields):
        steering = e.SteeringRequested(actor=actor, action=action, text=text, **fields)
        self.tell(steering, Address(space="default", subject=key))
        if settle:
            self.settle()
        return self

    def end(self, outcome, **fields):
        """End the one launch that hangs."""
        [(key, order)] = self.runner.live.items()
        self.publish(self.runner.answer(order, self.runner.end(key, outcome, **fields)))
        self.settle()

    @contextmanager
    def holding(self, *kinds, consumer=None):
        outer = self.held
        self.held = lambda to, event: (
            outer(to, event) or (isinstance(event.data, kinds) and consumer in (None, to))
        )
        yield
        self.held = outer
        self.settle()

    def state(self, key="fix", generation=None):
        summary = self.states["correlation"][f"work:default/{key}"].summary
        events = [event for event in self.log if event.subject == key]
        return Generation(events, generation or summary.generation).state(summary)

    @property
    def work(self):
        return self.state()

    @property
    def standing(self):
        return self.work.status, self.work.awaits

    @property
    def tasks(self):
        return [order.task for order in self.of(e.AttemptPlanned) if order.task.type == "agent"]

    @property
    def played(self):
        return [f"{each.profile} {each.outcome}" for each in self.work.attempts]

    @property
    def launched(self):
        names = {"agent": "role_name", "check": "name", "shell": "type"}
        return [getattr(order.task, names[order.task.type]) for order in self.of(e.AttemptPlanned)]
