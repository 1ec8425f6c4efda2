"""A stand-in runner. It offers what it is told to, and ends each launch as a script says."""

from collections import defaultdict
from itertools import count

from workcore.contracts import events as e
from workcore.contracts.capabilities import Can, Capability, Offer, Provider
from workcore.contracts.envelope import caused_by
from workcore.contracts.evidence import Artifact, Change, Checkpoint, Claim, Session, Usage

OF_SANDBOX = [name for name in Can if name.startswith(("files.", "process.", "network."))]
OF_HARNESS = [Can.INSTALLED, Can.CREDENTIAL, Can.SECRETS, Can.RESUME, "permission.execute"]
HANG = {"outcome": None}
"""The launch runs until it is stopped, or until the test ends it."""


def provider(name, exact, lacking=(), support="unsupported", version="1"):
    found = [
        Capability(name=each, support="exact", evidence="probed") for each in exact if each not in lacking
    ]
    gaps = [
        Capability(name=each, support=support, evidence="not seen", remedy=f"mend {each}") for each in lacking
    ]
    return Provider(name=name, version=version, capabilities=found + gaps)


def turn(outcome, **fields):
    return {"outcome": outcome, **fields}


class Runner:
    def __init__(self, name="local"):
        self.name, self.boot, self.up = name, "first", True
        self.sandboxes, self.labels = [provider("bubblewrap", OF_SANDBOX)], []
        self.harnesses, self.journal = {}, f"disk of {name}"
        self.script = defaultdict(list)
        """By profile, role or check: how its next launches end. Once it is used up, they pass."""
        self.deliveries, self.live, self.most_live = [], {}, 0
        self._revisions, self._done, self._stopped = count(1), set(), set()

    def report(self, interval=10**8):
        offer = Offer(
            sandboxes=self.sandboxes,
            host=[provider("git", [Can.GIT])],
            labels=self.labels,
            journal=self.journal,
        )
        revision = next(self._revisions)
        return e.RunnerReported(
            runner=self.name, boot=self.boot, revision=revision, offer=offer, slots=4, interval=interval
        )

    def lose_disk(self):
        self.boot, self.journal, self.live, self.up = "anew", f"new {self.journal}", {}, True

    def __call__(self, event):
        if getattr(event.data, "runner", None) == self.name and self.up and event.id not in self._done:
            self._done.add(event.id)
            yield from (self.answer(cause, data) for cause, data in self._carry_out(event))

    def answer(self, cause, data):
        return caused_by(cause, data, service=f"runner/{self.name}")

    def _carry_out(self, event):
        order, mine = event.data, {"runner": self.name}
        key = (event.workid, getattr(order, "attempt", None))
        match order:
            case e.SurveyRequested():
                found = {
                    s.id: self.harnesses.get(s.name) or provider(s.name, OF_HARNESS) for s in order.subjects
                }
                yield (
                    event,
                    e.RunnerSurveyed(**mine, boot=self.boot, revision=next(self._revisions), findings=found),
                )
            case e.AttemptPlanned():
                self.live[key] = event
                self.most_live = max(self.most_live, sum(workid == event.workid for workid, _ in self.live))
                ending = turn("stopped", changed=False) if key in self._stopped else self._next(order.task)
                if ending["outcome"]:
                    yield event, self.end(key, **ending)
            case e.AttemptStopping():
                self._stopped.add(key)
                if key in self.live:
                    yield self.live[key], self.end(key, "stopped")
            case e.DeliveryRequested():
                report = (
                    self.deliveries.pop(0)
                    if self.deliveries
                    else {"commit": f"of-{order.site.checkpoint.tree}"}
                )
                yield event, e.DeliveryReported(**mine, number=order.number, **report)
            case e.CleanupRequested():
                yield event, e.CleanupReported(**mine, number=order.number, removed=order.resources)

    def _next(self, task):
        if task.type == "shell":
            return HANG
        names = [task.name] if task.type == "check" else [task.profile_name, task.role_name]
        return next((self.script[name].pop(0) for name in names if self.script[name]), turn("passed"))

    def end(self, key, outcome, changed=None, **fields):
        order = self.live.pop(key).data
        task, start, made = order.task, order.site.checkpoint, f"{key[0][-1]}.{order.attempt}"
        is_agent = task.type == "agent"
        if changed is None:
            changed = outcome != "refused" and (
                task.role.access == "write" if is_agent else task.type == "shell"
            )
        files = int(changed) or (start.change.files if start else 0)
        tree = f"tree-{made}" if changed else start.tree if start else "tree-base"
        checkpoint = Checkpoint(
            base="base",
            commit=f"commit-{made}",
            tree=tree,
            ref="ref",
            mirror="/m",
            change=Change(files=files),
        )
        kind = {"failed": "findings" if is_agent else "log"}.get(outcome, "report")
        kind = "plan" if is_agent and (task.role_name, outcome) == ("plan", "passed") else kind
        artifact = Artifact(
            type=kind,
            uri=f"git:{'a' * 40}",
            digest="d" * 64,
            size=9,
            producer=order.attempt,
            revision="c" * 40,
        )
        usual = {"checkpoint": checkpoint, "artifacts": [artifact], "reason": f"It {outcome}.", "seconds": 1}
        if is_agent and outcome != "refused":
            session = task.resume.session if task.resume else Session(id=made, resumable=True, workspace="/w")
            usual |= {"session": session, "usage": Usage(input_tokens=90, output_tokens=10, usd=0.5)}
            usual |= {"claim": Claim(summary=f"Summary {made}")} if outcome in ("passed", "failed") else {}
        return e.AttemptEnded(
            runner=self.name, attempt=order.attempt, outcome=outcome, changed=changed, **usual | fields
        )
