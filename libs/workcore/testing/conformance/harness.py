"""What every harness does, shown on the real program against the scripted model.

Inherit `HarnessConformance`, and give it two fixtures: `model`, an empty `ScriptedModel`, and `rig`.
"""

import asyncio
import sys
import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Protocol

import pytest
from pydantic import JsonValue

from workcore.contracts.capabilities import Support
from workcore.contracts.config import Access, Permission, ToolKind
from workcore.contracts.evidence import Cause, Outcome, Session, Usage
from workcore.testing.agent import script, shout
from workcore.testing.listener import Heard
from workcore.testing.model import replies as r
from workcore.testing.model.script import ScriptedModel
from workcore.testing.model.wire import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS


class Ended(Protocol):
    outcome: Outcome
    cause: Cause | None
    reason: str
    resets_at: datetime | None
    reply: str
    session: Session | None
    model: str | None
    usage: Usage


class Rig(Protocol):
    """One profile of the harness, pointed at `model`. Each attempt is a new process in a sandbox."""

    workspace: Path
    home: Path
    key: str

    def support(self, capability: str) -> Support: ...

    async def attempt(
        self,
        prompt: str = ...,
        *,
        heard: Heard | None = None,
        access: Access = "write",
        permissions: Mapping[ToolKind, Permission] = ...,
        resume: Session | None = None,
        stop: asyncio.Event | None = None,
        keys: Mapping[str, JsonValue] = ...,
    ) -> Ended:
        """`keys` are merged into the profile."""


class HarnessConformance:
    other_model: ClassVar[tuple[str, str]]
    """A model that is not the default: its name in a profile, and in a request."""
    native: ClassVar[tuple[Mapping[str, JsonValue], str]]
    """Settings of the harness's own, and a text that they put in a request."""
    tells_reset_time: ClassVar[bool] = False
    counts_every_call: ClassVar[bool] = True

    async def test_a_writer_edits_and_runs_commands(self, rig: Rig, model: ScriptedModel) -> None:
        path = rig.workspace / "a.txt"
        model.then(r.write(str(path), "hello\n"), r.shell("cp a.txt b.txt"), r.verdict("pass", "Copied"))
        heard = Heard()
        ending = await rig.attempt(heard=heard)
        assert ending.outcome == "passed", ending.reason
        assert (rig.workspace / "b.txt").read_text() == "hello\n"
        assert not heard.questions
        assert "Copied" in ending.reply
        self._assert_spent(ending, calls=3)
        files = [each for each in rig.home.rglob("*") if each.is_file()]
        assert [each for each in files if rig.key.encode() in each.read_bytes()] == []

    async def test_a_reader_reads_and_cannot_write(self, rig: Rig, model: ScriptedModel) -> None:
        (rig.workspace / "old.txt").write_text("a line to find")
        model.then(r.write(str(rig.workspace / "a.txt"), "x\n"), r.shell("cat old.txt; touch b.txt"))
        model.then(r.verdict("fail"))
        ending = await rig.attempt(access="read")
        assert ending.outcome == "failed", ending.reason
        assert "a line to find" in model.requests[-1].text
        assert not {"a.txt", "b.txt"} & {each.name for each in rig.workspace.iterdir()}

    async def test_the_profile_reaches_the_model(
        self, rig: Rig, model: ScriptedModel, tmp_path: Path
    ) -> None:
        skill = tmp_path / "rounding"
        skill.mkdir()
        (skill / "SKILL.md").write_text("Round half to even.")
        model.then(r.shell(f"cat {skill}/SKILL.md"), r.mcp("notes", "shout", text="quiet"), r.verdict("pass"))
        keys: dict[str, JsonValue] = {
            "model": self.other_model[0],
            "instructions": "Write in Danish.",
            "skills": [str(skill)],
            "native": dict(self.native[0]),
            "mcp": {"notes": {"command": [str(Path(sys.executable).resolve()), "-I", shout.__file__]}},
            "sandbox": {"read": [*script.readable()]},
        }
        ending = await rig.attempt(keys=keys)
        assert (ending.outcome, ending.model) == ("passed", self.other_model[0]), ending.reason
        assert {each.model for each in model.requests} == {self.other_model[1]}
        for text in ("Write in Danish.", f"{skill}/SKILL.md", self.native[1]):
            assert text in model.requests[0].text
        for text in ("Round half to even.", "QUIET"):
            assert text in model.requests[-1].text

    async def test_a_model_that_is_not_offered_is_refused(self, rig: Rig, model: ScriptedModel) -> None:
        ending = await rig.attempt(keys={"model": "no-such-model"})
        assert (ending.outcome, ending.cause, model.requests) == ("refused", "profile", []), ending.reason
        assert "no-such-model" in ending.reason

    @pytest.mark.parametrize(
        ("failure", "outcome"),
        [
            pytest.param(r.rate_limit(), "rate_limited", id="429"),
            pytest.param(r.unauthorized(), "auth_failed", id="401"),
            pytest.param(r.server_error(), "provider_error", id="500"),
        ],
    )
    async def test_a_failed_model_call_is_named(
        self, rig: Rig, model: ScriptedModel, failure: r.Failure, outcome: Outcome
    ) -> None:
        model.then(failure)
        ending = await rig.attempt()
        assert ending.outcome == outcome, ending.reason
        assert "no verdict" not in ending.reason

    async def test_a_usage_limit_in_mid_turn_is_a_rate_limit(self, rig: Rig, model: ScriptedModel) -> None:
        resets_at = time.time() + 7200
        model.then(r.shell("touch half.txt"), r.usage_limit(resets_at))
        ending = await rig.attempt()
        assert ending.outcome == "rate_limited", ending.reason
        assert (rig.workspace / "half.txt").exists()
        if self.tells_reset_time:
            assert ending.resets_at and ending.resets_at.timestamp() == pytest.approx(resets_at, abs=90)

    @pytest.mark.parametrize("kind", ["edit", "execute"])
    async def test_a_guarded_tool_waits_for_its_answer_also_after_a_resume(
        self, rig: Rig, model: ScriptedModel, kind: ToolKind
    ) -> None:
        """And a harness that is said not to ask does act unasked, so that the gap is no stale claim."""
        made = rig.workspace / "made.txt"
        act = r.write(str(made), "x\n") if kind == "edit" else r.shell("touch made.txt")
        model.then(act, r.verdict("fail"), act, r.verdict("pass"))
        no, yes = Heard(allows=False), Heard(allows=True)
        first = await rig.attempt(heard=no, permissions={kind: "ask"})
        assert first.outcome == "failed", first.reason
        if rig.support(f"permission.{kind}") == "unsupported":
            assert made.exists() and not no.questions
            return
        assert not made.exists()
        second = await rig.attempt(heard=yes, permissions={kind: "ask"}, resume=first.session)
        assert second.outcome == "passed", second.reason
        assert made.exists()
        assert [each.kind for each in no.questions] == [kind]
        assert [each.digest for each in yes.questions] == [no.questions[0].digest]

    async def test_a_denied_shell_runs_not_even_a_harmless_command(
        self, rig: Rig, model: ScriptedModel
    ) -> None:
        """Unless the harness is said to have a way round."""
        (rig.workspace / "old.txt").write_text("a line to find")
        model.then(r.shell("cat old.txt"), r.verdict("pass"))
        heard = Heard()
        ending = await rig.attempt(heard=heard, permissions={"execute": "deny"})
        assert (ending.outcome, heard.questions) == ("passed", []), ending.reason
        ran = "a line to find" in model.requests[-1].text
        assert not ran or rig.support("permission.execute") != "exact"

    async def test_a_stopped_session_resumes_with_its_context_and_its_own_usage(
        self, rig: Rig, model: ScriptedModel
    ) -> None:
        hang, stop = r.hang(), asyncio.Event()
        model.then(r.verdict("fail", "The old verdict"), hang, r.verdict("pass"))
        first = await rig.attempt("The first prompt.")
        stopping = asyncio.create_task(asyncio.to_thread(hang.reached.wait, 90))
        stopping.add_done_callback(lambda _: stop.set())
        second = await rig.attempt("The second prompt.", resume=first.session, stop=stop)
        assert second.outcome == "stopped", second.reason
        third = await rig.attempt("The third prompt.", resume=second.session)
        assert third.outcome == "passed", third.reason
        assert "The first prompt." in model.requests[-1].text
        assert "The old verdict" not in third.reply
        self._assert_spent(third, calls=1)
        # The first can also have paid for the session's title.
        assert (third.usage.usd is None) == (first.usage.usd is None)
        assert (third.usage.usd or 0) <= (first.usage.usd or 0) * 1.001

    async def test_an_unknown_session_is_refused(self, rig: Rig, model: ScriptedModel) -> None:
        gone = Session(
            id="86a9d1f7-a917-461e-8c63-a849a1ae67b4", resumable=True, workspace=str(rig.workspace)
        )
        ending = await rig.attempt(resume=gone)
        assert (ending.outcome, ending.cause, ending.session) == ("refused", "session", None), ending.reason
        assert not model.requests

    @pytest.mark.long
    async def test_a_session_of_another_workspace_is_refused(self, rig: Rig, model: ScriptedModel) -> None:
        model.then(r.verdict("pass"))
        first = await rig.attempt()
        rig.workspace = rig.workspace.rename(rig.workspace.with_name("moved"))
        ending = await rig.attempt(resume=first.session)
        assert (ending.outcome, ending.cause, len(model.requests)) == ("refused", "session", 1)

    def _assert_spent(self, ending: Ended, *, calls: int) -> None:
        calls = calls if self.counts_every_call else 1
        spent = ending.usage.input_tokens, ending.usage.cached_tokens, ending.usage.output_tokens
        assert spent == (calls * INPUT_TOKENS, calls * CACHED_TOKENS, calls * OUTPUT_TOKENS)
