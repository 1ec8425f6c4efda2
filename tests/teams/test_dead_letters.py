import asyncio

import nats
import pytest

from tests.teams.rig import eventually
from workcore.client import Refused
from workcore.contracts.events.requests import Request
from workcore.resolver import service as resolver


def letters_of(client, consumer):
    return eventually(lambda: [each for each in client.dead_letters() if each.consumer == consumer])


def publish(team, user, subject, body, headers=None):
    async def send():
        async with await nats.connect(team.nats.url_of(user)) as client:
            await client.request(subject, body, 30, headers=headers)

    asyncio.run(send())


def test_an_event_that_met_a_fault_is_replayed_once_that_is_mended(team, monkeypatch):
    owner = team.found("faulty")
    admin, apply = team.shell(team.token("ada", "faulty")), type(resolver.WORK).apply

    def faulty(self, service, state, event, *rest):
        if (service, event.space) == ("capability", "faulty"):
            raise RuntimeError("a fault in the rules")
        return apply(self, service, state, event, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(type(resolver.WORK), "apply", faulty)
        owner.start(Request(key="held-up", objective="Anything"))
        [letter] = letters_of(owner, "capability")
        assert "a fault in the rules" in admin("dead-letters").stdout
        owner.replay(letter.id)
        [again] = letters_of(owner, "capability")
        assert (again.id, again.at > letter.at) == (letter.id, True)

    for stranger, status in ((team.member("eve", "faulty"), 403), (team.member("ada", "rival"), 404)):
        with pytest.raises(Refused) as caught:
            stranger.replay(letter.id)
        assert caught.value.status == status
    assert owner.work("held-up").status == "queued"
    assert admin.json("dead-letters", "--replay", letter.id) == []
    assert next(each for each in owner.follow("held-up") if each.awaits).awaits == "runner"


def test_what_a_runner_calls_a_dead_letter_is_never_published_in_the_services_name(team):
    claimed = {"Subject": "workcore.events.work.closed.rival.kernel", "Reason": "Replay me"}
    publish(team, "runner-acme-spare", "workcore.dead.runner-acme-spare", b"{}", claimed)
    [letter] = letters_of(team.owner, "runner-acme-spare")
    rival = team.member("ada", "rival")
    assert (rival.dead_letters(), rival.overview().dead_letters) == ([], 0)
    with pytest.raises(Refused, match="runner wrote this"):
        team.owner.replay(letter.id)
    team.owner.discard(letter.id)
    assert letter not in team.owner.dead_letters()


def test_a_bots_malformed_request_is_listed_in_its_space(team):
    publish(team, "ci-acme", "workcore.intake.ci.acme", b"\xff not an event")
    ada = team.member("ada")
    assert eventually(
        lambda: [each for each in letters_of(ada, "intake") if "not a CloudEvent" in each.reason]
    )
