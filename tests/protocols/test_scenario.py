"""What holds through every protocol, each spoken by its own SDK's client."""

import asyncio
import uuid

import pytest

from tests.protocols.clients import A2a, Acp, AgUi, McpOnStdio, McpOverHttp, Refusal, place_for
from tests.users import PATIENCE, solo
from workcore.testing.agent import script as s
from workcore.testing.repositories import git


@pytest.fixture(params=[McpOverHttp, McpOnStdio, Acp, A2a, AgUi])
def connect(request, workcore):
    kind = request.param
    return lambda config: kind(place_for(workcore, config, applied=kind.over_http))


async def running(place):
    async with asyncio.timeout(PATIENCE):
        while not (found := await asyncio.to_thread(place.works)):
            await asyncio.sleep(0.05)
    return await asyncio.to_thread(
        place.user.until, found[0].key, lambda work: work.attempts and work.attempts[0].started_at
    )


async def test_start_approve_fail_over_finish(connect):
    first = f"first-{uuid.uuid4().hex[:6]}"  # A profile's cool-down holds for the whole stack.
    half = s.ask("execute", "make greeting", allowed=[s.write("english.txt", "hello")], command="make")
    config = {
        "profiles": {
            first: s.profile(s.turn(half, s.rate_limit())),
            "second": s.profile(
                s.turn(s.write("french.txt", "bonjour"), s.verdict("pass", "Both are there."))
            ),
        },
        "roles": {
            "execute": {
                "profiles": [first, "second"],
                "permissions": {"execute": "ask"},
                "accept": ["permission.execute"],
            }
        },
        "flows": {"default": ["execute"]},
    }
    async with connect(config) as client:
        await client.start("Greet in two languages")
        assert client.state == "waiting"
        assert "make greeting" in client.told
        await client.decide(allowed=True)

    (work,) = client.place.works()
    assert client.state == work.status == "completed"
    assert [(each.profile, each.outcome) for each in work.attempts] == [
        (first, "rate_limited"),
        ("second", "passed"),
    ]
    assert [(each.state, each.by) for each in work.approvals] == [("approved", "owner")]
    changed = git(client.place.repository, "diff", "--name-only", work.base, work.branch)
    assert changed.split() == ["english.txt", "french.txt"]
    for news in (f"execute ({first})", "rate limited", "execute (second)", "Both are there.", work.branch):
        assert news in client.told


async def test_a_question_is_answered_and_a_denial_fails_the_work(connect):
    config = solo(
        s.turn(s.verdict("pass"), prompt_has="Welsh"),
        s.turn(s.verdict("needs_input", "", open_questions=["Which language?"])),
        flows={"default": ["execute", {"approve": "Ship it?"}]},
    )
    async with connect(config) as client:
        with pytest.raises(Refusal, match="objective"):
            await client.start(" ")
        client.messages = []
        await client.start("Greet")
        assert (client.state, "Which language?" in client.told) == ("waiting", True)
        await client.say("Welsh")
        assert (client.state, "Ship it?" in client.told) == ("waiting", True)
        await client.decide(allowed=False)

    (work,) = client.place.works()
    assert client.state == work.status == "failed"
    assert [each.text for each in work.messages] == ["Welsh"]


async def test_a_client_that_leaves_changes_nothing(connect, tmp_path):
    config = solo(s.turn(s.wait_for(str(tmp_path / "go")), s.write("a.txt", "a"), s.verdict("pass")))
    config["profiles"]["agent"]["sandbox"]["read"].append(str(tmp_path))
    async with connect(config) as client:
        following = asyncio.create_task(client.start("Go on alone"))
        work = await running(client.place)
        following.cancel()
        await asyncio.wait([following])

    (tmp_path / "go").touch()
    work = client.place.user.until(work.key, lambda work: work.finished)
    assert (work.status, [each.outcome for each in work.attempts]) == ("completed", ["passed"])


async def test_only_a_cancel_ends_a_work(connect):
    async with connect(solo(s.turn(s.hang()))) as client:
        following = asyncio.create_task(client.start("Never end"))
        await client.cancel((await running(client.place)).key)
        await following

    assert client.state == client.place.works()[0].status == "cancelled"
