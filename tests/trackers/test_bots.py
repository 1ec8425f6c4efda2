"""CloudEvents from bots, with the embedded stack's own logins."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import nats
import pytest

from tests.users import PATIENCE, solo, user_in
from workcore.contracts.config import Config
from workcore.testing.agent import script as s

EXAMPLES = Path(__file__).parents[2] / "examples"
STRUCTURED = {"Content-Type": "application/cloudevents+json"}
ATTRIBUTES = {"specversion": "1.0", "type": "workcore.work.requested.v1", "source": "/tests"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with user_in(tmp_path_factory.mktemp("user")) as user, user.client() as client:
        config = solo(s.turn(s.write("a.txt", "a"), s.usage(1, 1, usd=0.5), s.verdict("pass")))
        client.apply(Config(**config, repository=str(user.repository())), "app")
        status = user.json("status")
        logins = {name: Path(path).read_text().strip() for name, path in status["nats_url_files"].items()}
        yield logins | {
            "url": status["url"],
            "token": Path(status["token_file"]).read_text().strip(),
            "api": client,
        }


def structured(data, **attributes):
    return STRUCTURED, json.dumps(ATTRIBUTES | {"id": uuid.uuid4().hex, "data": data} | attributes).encode()


def binary(data, **attributes):
    attributes = ATTRIBUTES | {"id": uuid.uuid4().hex} | attributes
    headers = {f"Ce-{name}": value for name, value in attributes.items()}
    return headers | {"Content-Type": "application/json"}, json.dumps(data).encode()


@pytest.fixture(params=["nats", "http"])
def send(request, stack):
    async def over_nats(headers, body):
        async with await nats.connect(stack["bot"]) as connection:
            return json.loads(
                (await connection.request("workcore.intake.bot", body, 30, headers=headers)).data
            )

    async def over_http(headers, body):
        async with httpx.AsyncClient(verify=False, timeout=30) as http:
            headers = headers | {"Authorization": f"Bearer {stack['token']}"}
            response = await http.post(f"{stack['url']}/v1/events", content=body, headers=headers)
        answer = response.json()
        return {"result": "rejected", "reason": answer["detail"]} if response.is_client_error else answer

    return over_nats if request.param == "nats" else over_http


@pytest.mark.parametrize("mode", [structured, binary])
async def test_a_request_opens_once_and_another_with_its_key_joins(stack, send, mode):
    key, claimed = uuid.uuid4().hex, {"name": "mallory", "vouched": "admin"}
    event = mode({"objective": "Übersetze 这个", "actor": claimed, "rehearsal": "verdict"}, subject=key)
    first = await send(*event)
    assert (first["result"], first["key"]) == ("opened", key)
    assert await send(*event) == first
    assert (await send(*mode({"objective": "Again", "key": key})))["result"] == "joined"
    work = stack["api"].work(key)
    assert (work.objective.text, work.requested_by in ("bot", "owner")) == ("Übersetze 这个", True)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (structured({"objective": "Do it", "flow": "defualt"}), 'did you mean "default"'),
        (structured({"objective": " "}), "empty"),
        (structured(None), "objective"),
        (
            structured({"status": "completed"}, type="workcore.work.finished.v1"),
            "Only workcore.work.requested",
        ),
        (structured({"objective": "Do it"}, specversion="0.3"), "CloudEvent 1.0"),
        (structured({"objective": "Do it"}, id=None), "'id'"),
        ((STRUCTURED, json.dumps(ATTRIBUTES | {"data": {"objective": "Do it"}}).encode()), "`id`"),
        (
            (
                {"ce-specversion": "1.0", "ce-type": ATTRIBUTES["type"], "ce-source": "/"},
                b'{"objective": "a"}',
            ),
            "`id`",
        ),
        ((STRUCTURED, b"\xff{"), "CloudEvent 1.0"),
        ((STRUCTURED, b"[" * 100_000), "CloudEvent 1.0"),
        ((STRUCTURED, b"[]"), "CloudEvent 1.0"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_what_cannot_start_is_rejected_with_its_cause(send, event, cause):
    answer = await send(*event)
    assert answer["result"] == "rejected"
    assert cause in answer["reason"]


def test_the_example_bot_starts_one_work_and_the_example_consumer_sees_it_end(stack):
    def bot(project):
        command = [sys.executable, EXAMPLES / "bot.py", project, "Update the dependencies"]
        done = subprocess.run(command, env={"NATS_URL": stack["bot"]}, capture_output=True, timeout=PATIENCE)
        return done.returncode, done.stdout.decode().split()

    command, login = [sys.executable, EXAMPLES / "analytics.py"], {"NATS_URL": stack["analytics"]}
    with subprocess.Popen(command, env=login, stdout=subprocess.PIPE, text=True) as analytics:
        try:
            assert analytics.stdout.readline().startswith("key")
            code, (result, key) = bot("app")
            assert (code, result) == (0, "opened")
            assert next(line for line in analytics.stdout if key in line) == f"{key}\tcompleted\t0.5\n"
        finally:
            analytics.kill()
    assert bot("app") == (0, ["opened", key])
    assert bot("ap")[0] == 1
    assert all(len((EXAMPLES / name).read_text().splitlines()) < 30 for name in ("bot.py", "analytics.py"))
