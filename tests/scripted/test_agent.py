"""The scripted agent, as the ACP SDK's own client sees it."""

import asyncio
import sys
from contextlib import asynccontextmanager

import acp
import psutil
import pytest
from acp.schema import (
    AllowedOutcome,
    EnvVariable,
    McpServerStdio,
    RequestPermissionResponse,
    TextContentBlock,
)

from workcore.contracts.config import Profile
from workcore.testing.agent import script as s


class Client:
    def __init__(self, choice):
        self.choice = choice
        self.updates = []
        self.heard = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        self.heard.set()

    async def request_permission(self, options, **_):
        chosen = next(each for each in options if each.kind == self.choice)
        return RequestPermissionResponse(
            outcome=AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        )

    def of(self, kind):
        return [each for each in self.updates if each.session_update == kind]

    @property
    def said(self):
        return "".join(each.content.text for each in self.of("agent_message_chunk"))

    async def prompt(self, text="go"):
        return await self.agent.prompt(
            session_id=self.session, prompt=[TextContentBlock(type="text", text=text)]
        )


@pytest.fixture
def start(tmp_path):
    @asynccontextmanager
    async def start(*turns, load=None, choice="allow_once", servers=(), **options):
        client = Client(choice)
        env = {"HOME": str(tmp_path / "home")}
        async with acp.spawn_agent_process(client, *s.command(*turns, **options), env=env) as (
            agent,
            process,
        ):
            client.agent, client.process = agent, process
            client.hello = await agent.initialize(protocol_version=1)
            where = {"cwd": str(tmp_path), "mcp_servers": list(servers)}
            client.opened = await (
                agent.load_session(session_id=load, **where) if load else agent.new_session(**where)
            )
            client.session = load or client.opened.session_id
            yield client

    return start


def test_its_profile_is_valid_config():
    assert str(s.PROGRAM.parent) in Profile.model_validate(s.profile(s.turn(s.verdict()))).sandbox.read


async def test_it_edits_runs_and_reports(start, tmp_path):
    edits = s.write("a/中.txt", "one\n"), s.append("a/中.txt", "two\n"), s.write("b", ""), s.delete("b")
    reports = s.plan(done=["x"], todo=["y"]), s.usage(1, 2, usd=0.5), s.usage(1, 2, usd=0.25), s.flood(9)
    async with start(
        s.turn(*edits, s.delete("no"), s.shell("cat a/*"), *reports, s.verdict("fail"))
    ) as client:
        assert (await client.prompt()).stop_reason == "end_turn"
    assert "scripted" in client.hello.agent_info.name
    assert not (tmp_path / "b").exists()
    assert client.said.startswith("Delete no failed: No such file or directory\none\ntwo\nxxxxxxxxx\n```json")
    assert [each.status for each in client.of("tool_call_update")].count("failed") == 1
    assert [each.status for each in client.of("plan")[0].entries] == ["completed", "pending"]
    assert client.of("usage_update")[-1].cost.amount == 0.75


async def test_the_first_matching_turn_plays(start):
    turns = (
        s.turn(s.say("1"), s.write("f", "old"), nth=1, file_missing="f"),
        s.turn(s.say("2"), s.write("f", "new"), prompt_has="fix", file_exists="f"),
        s.turn(s.say("3"), file_has=("f", "new")),
        s.turn(s.say("4"), prompt_lacks="odd"),
    )
    async with start(*turns) as client:
        await client.prompt("fix")
        await client.prompt("go")
        with pytest.raises(acp.RequestError, match="No turn"):
            await client.prompt("odd")
        await client.prompt("fix")
        await client.prompt("go")
    assert client.said == "1423"


@pytest.mark.parametrize(("choice", "said"), [("allow_once", "yes"), ("reject_once", "no")])
async def test_it_goes_on_by_the_permission_given(start, choice, said):
    question = s.ask("execute", "make", allowed=[s.say("yes")], denied=[s.say("no")], command="make")
    async with start(s.turn(question), choice=choice) as client:
        await client.prompt()
    assert client.said == said


@pytest.mark.parametrize("wait", [s.hang(), s.sleep(600), s.wait_for("never")])
async def test_a_cancel_ends_any_wait(start, wait):
    async with start(s.turn(s.say("a"), wait, s.say("b"))) as client:
        answer = asyncio.create_task(client.prompt())
        await client.heard.wait()
        await client.agent.cancel(session_id=client.session)
        assert (await answer).stop_reason == "cancelled"
    assert client.said == "a"


async def test_a_session_survives_a_crash_but_its_mode_does_not(start):
    turns = s.turn(s.echo("history"), s.echo("settings"), resumed=True), s.turn(s.say("old\n"), s.crash(7))
    offers = {"modes": ["ask", "free"], "models": ["small", "large"]}
    async with start(*turns, **offers) as first:
        await first.agent.set_session_mode(session_id=first.session, mode_id="free")
        with pytest.raises(ConnectionError):
            await first.prompt("first")
        assert await first.process.wait() == 7
    async with start(*turns, load=first.session, **offers) as second:
        with pytest.raises(acp.RequestError, match="no model"):
            await second.agent.set_config_option(session_id=first.session, config_id="model", value="huge")
        await second.agent.set_config_option(session_id=first.session, config_id="model", value="large")
        await second.prompt("second")
    assert second.said == "old\nfirst\nsecond\nmode=ask\nmodel=large\n"


@pytest.mark.parametrize(("options", "code"), [({"forgetful": True}, -32002), ({"resumable": False}, -32601)])
async def test_loading_can_be_made_to_fail(start, options, code):
    async with start(**options) as client:
        with pytest.raises(acp.RequestError) as refused:
            await client.agent.load_session(session_id=client.session, cwd="/", mcp_servers=[])
    assert refused.value.code == code


async def test_a_rate_limit_names_its_reset(start):
    async with start(s.turn(s.rate_limit(1900000000))) as client:
        with pytest.raises(acp.RequestError) as refused:
            await client.prompt()
    assert refused.value.data == {"errorKind": "rate_limit", "resetsAt": 1900000000}


async def test_a_lingering_grandchild_outlives_it(start, tmp_path):
    stay = s.linger("exec sh -c 'echo $$ > new; mv new pid; exec sleep 60'")
    async with start(s.turn(stay, s.wait_for("pid"))) as client:
        await client.prompt()
    grandchild = psutil.Process(int((tmp_path / "pid").read_text()))
    assert grandchild.status() != psutil.STATUS_ZOMBIE
    grandchild.kill()


GREETER = """
import json, os, sys
for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        text = os.environ["WORD"] + asked["params"].get("arguments", {}).get("who", "")
        print(json.dumps({"id": asked["id"], "result": {"content": [{"text": text}]}}), flush=True)
"""


async def test_it_calls_the_mcp_server_that_it_was_given(start):
    env = [EnvVariable(name="WORD", value="hello ")]
    server = McpServerStdio(name="greeter", command=sys.executable, args=["-c", GREETER], env=env)
    async with start(s.turn(s.mcp("greeter", "greet", who="you")), servers=[server]) as client:
        await client.prompt()
    assert client.said == "hello you\n"
