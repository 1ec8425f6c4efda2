"""One attempt's conversation with an agent that is already running, from the greeting to the outcome."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from acp import RequestError
from acp.connection import Connection
from pydantic import ValidationError

from workcore.adapters.runner.acp.ending import Ending, Listener, Mask
from workcore.adapters.runner.acp.failures import Failure, classify
from workcore.adapters.runner.acp.hearing import Hearing
from workcore.adapters.runner.acp.messages import SessionState, TurnEnd
from workcore.adapters.runner.acp.opening import choose, greet, session_request
from workcore.adapters.runner.acp.verdict import REMINDER, Verdict, claim_of, find_verdict
from workcore.adapters.runner.acp.wire import Wire
from workcore.contracts.base import shorten
from workcore.contracts.evidence import Outcome, Session, Usage
from workcore.providers.harness import Launch

CANCEL_SECONDS = 2.0
REASON_BYTES = 2500
MAX_DENIED_TURNS = 10
SHORT_ERROR_CHARACTERS = 400

GO_ON = (
    "Permission for that action was denied. Do not try it again, or reach the same effect in another way. "
    "Go on without it, and end with your verdict."
)

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "needs_input": "needs_input"}


class Conversation:
    """It reads both of the process's outputs. Ending the process is left to whoever started it."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        launch: Launch,
        listener: Listener,
        *,
        workspace: Path,
        resume: Session | None = None,
        mask: Mask = str,
    ) -> None:
        self._process = process
        self._launch = launch
        self._listener = listener
        self._workspace = workspace
        self._resume = resume
        self._mask = mask
        self._hearing = Hearing(launch, listener, resume.total if resume else Usage(), mask)
        self._session: Session | None = None
        self._model: str | None = None
        self._replies: list[str] = []

    async def run(self, prompt: str, stop: asyncio.Event | None = None) -> Ending:
        wire = Wire(self._process, self._hearing.stray, self._mask)
        async with Connection(self._hearing.handle, wire) as agent:
            talk = asyncio.create_task(self._talk(agent, prompt))
            stopping = asyncio.create_task((stop or asyncio.Event()).wait())
            stuck = asyncio.create_task(self._hearing.stuck())
            tasks = [talk, stopping, stuck, asyncio.create_task(wire.exited())]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                if stuck.done():
                    raise stuck.result()
                if talk.done():
                    return self._concluded(talk.result())
                if stopping.done():
                    await self._cancel(agent, talk)
                    return self.stopped()
                raise ConnectionError
            except asyncio.CancelledError:
                await self._cancel(agent, talk)
                raise
            except ConnectionError:
                return self._failed(Failure("crashed", await wire.last_words()))
            except RequestError as error:
                return self._failed(_classified(error))
            except ValidationError as error:
                return self._failed(Failure("crashed", f"the agent's answer is not ACP: {error}"))
            except Failure as failure:
                return self._failed(failure)
            finally:
                self._hearing.transcript.flush()
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    def stopped(self) -> Ending:
        """What is known so far, also after `run` was cancelled."""
        return self._failed(Failure("stopped", ""))

    async def _talk(self, agent: Connection, prompt: str) -> Verdict:
        resumable = (await greet(agent)).agent_capabilities.load_session
        state = await (self._load(agent, self._resume, resumable) if self._resume else self._create(agent))
        # The model comes first, as changing it can change the mode.
        self._model = await choose(agent, state, "model", self._launch.model)
        self._hearing.mode = None
        await choose(agent, state, "mode", self._launch.mode)
        if self._launch.mode and self._hearing.mode not in (None, self._launch.mode):
            reason = f"the agent is in the mode {self._hearing.mode}, not {self._launch.mode}"
            raise Failure("refused", reason, cause="profile")
        self._session = Session(id=state.session_id, resumable=resumable, workspace=str(self._workspace))
        self._listener.session(self._session.model_copy(update={"total": self._hearing.spending.total}))

        text = prompt if self._resume else self._launch.preamble + prompt
        reminded, denied_turns = False, 0
        while not (verdict := await self._turn(agent, state.session_id, text)):
            if self._hearing.denied and denied_turns < MAX_DENIED_TURNS:
                # Some harnesses end the turn at a denial, and wait to be told what to do instead.
                text, denied_turns = GO_ON, denied_turns + 1
            elif not reminded:
                text, reminded = REMINDER, True
            else:
                raise self._without_verdict()
        return verdict

    async def _create(self, agent: Connection) -> SessionState:
        answer = await agent.send_request("session/new", session_request(self._launch, self._workspace))
        if not (state := SessionState.model_validate(answer)).session_id:
            raise Failure("crashed", "the agent opened a session without an id")
        return state

    async def _load(self, agent: Connection, session: Session, resumable: bool) -> SessionState:
        if not resumable:
            raise _not_resumed("the agent cannot load sessions")
        if session.workspace != str(self._workspace):
            raise _not_resumed(f"it ran in {session.workspace}")
        request = session_request(self._launch, self._workspace) | {"sessionId": session.id}
        try:
            state = SessionState.model_validate(await agent.send_request("session/load", request) or {})
        except ConnectionError as error:
            raise _not_resumed("the agent ended while loading it") from error
        except RequestError as error:
            raise _not_resumed(_classified(error).reason) from error
        if self._launch.mode and not (state.modes or state.config_options):
            raise _not_resumed("the agent does not know it")
        return state.model_copy(update={"session_id": session.id})

    async def _turn(self, agent: Connection, session: str, text: str) -> Verdict | None:
        hearing = self._hearing
        hearing.begin_turn()
        request = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
        end = TurnEnd.model_validate(await agent.send_request("session/prompt", request))
        if end.usage:
            hearing.spending.count(end.usage)
            self._listener.usage(hearing.spending.spent)
        if hearing.cancelling:
            raise Failure("stopped", "")
        if end.stop_reason == "refusal":
            if self._resume and not self._replies and not hearing.worked:
                raise _not_resumed("the agent loaded it, and then refused its prompt")
            raise Failure("provider_error", f"the model refused to go on. {hearing.transcript.message}")
        reply = hearing.transcript.message
        verdict = find_verdict(reply) if end.stop_reason == "end_turn" else None
        if verdict is None and hearing.failed:
            raise classify(hearing.transcript.last_chunk or "the model call failed", datetime.now(UTC))
        self._replies.append(self._mask(reply).strip())
        return verdict

    def _without_verdict(self) -> Failure:
        """An unknown harness may pass a provider's error off as its reply. A long reply is never one."""
        last = self._replies[-1]
        said = classify(last if len(last) < SHORT_ERROR_CHARACTERS else "", datetime.now(UTC))
        if said.outcome != "provider_error":
            return said
        ending = f"; it last said: {last[-SHORT_ERROR_CHARACTERS:]}" if last else ""
        return Failure("provider_error", f"the agent gave no verdict, though it was asked twice{ending}")

    async def _cancel(self, agent: Connection, talk: asyncio.Task[Verdict]) -> None:
        """Give the agent a moment to save its session and to report its usage."""
        self._hearing.cancel()
        if self._session:
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(CANCEL_SECONDS):
                    await agent.send_notification("session/cancel", {"sessionId": self._session.id})
                    await asyncio.wait([talk])

    def _concluded(self, verdict: Verdict) -> Ending:
        return replace(
            self.stopped(),
            outcome=_OUTCOMES[verdict.verdict],
            claim=claim_of(verdict, self._hearing.transcript.todo, self._mask),
            findings=[self._mask(each) for each in verdict.findings],
        )

    def _failed(self, failure: Failure) -> Ending:
        hearing = self._hearing
        session = None if failure.cause == "session" else self._session
        limited = failure.outcome == "rate_limited"
        return Ending(
            outcome=failure.outcome,
            cause=failure.cause,
            reason=shorten(self._mask(failure.reason), REASON_BYTES),
            resets_at=(hearing.resets_at or failure.resets_at) if limited else None,
            claim=claim_of(None, hearing.transcript.todo, self._mask),
            reply="\n\n".join(filter(None, self._replies)),
            session=session.model_copy(update={"total": hearing.spending.total}) if session else None,
            model=self._model,
            usage=hearing.spending.spent,
        )


def _classified(error: RequestError) -> Failure:
    code = error.code if isinstance(error.code, int) else None
    return classify(str(error), datetime.now(UTC), code=code, data=error.data)


def _not_resumed(why: str) -> Failure:
    return Failure("refused", f"the session could not be resumed: {why}", cause="session")
