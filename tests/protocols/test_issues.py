"""An objective that is an issue's address, with a real Gitea."""

from tests.protocols.clients import Acp, AgUi, place_for
from tests.trackers.conftest import forge, gitea  # noqa: F401
from tests.trackers.forge import number
from tests.users import solo
from workcore.testing.agent import script as s


async def test_an_issues_address_starts_its_work_and_then_joins_it(workcore, forge, monkeypatch):  # noqa: F811
    config = solo(
        s.turn(s.write("a.txt", "a"), s.verdict("pass")),
        flows={"default": [{"approve": "Begin?"}, "execute"]},
        connections={"hub": forge.connection()},
    )
    place, key = place_for(workcore, config, applied=False), forge.open("Write a", "")
    address = f"{forge.url}/{forge.name}/issues/{number(key)}"
    monkeypatch.setattr(workcore, "environ", workcore.environ | forge.environ)
    async with Acp(place) as editor:
        await editor.start(address)
    async with AgUi(place) as client:
        await client.start(f"{address}#issuecomment-1")
        await client.decide(allowed=True)

    assert [(work.key, work.status, work.messages) for work in place.works()] == [(key, "completed", [])]
