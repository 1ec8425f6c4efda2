"""The scripted model server on the wire. The harness tests run the real programs against it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from workcore.contracts.config import PRESETS, Profile
from workcore.testing.model import replies as r
from workcore.testing.model.profiles import profile
from workcore.testing.model.server import ModelServer

SCHEMA = {"properties": {"file_path": {}, "content": {}, "command": {}}}


def messages(text, tools):
    offered = [{"name": name, "input_schema": SCHEMA} for name in tools]
    return "/v1/messages", {"model": "m", "stream": True, "messages": [{"content": text}], "tools": offered}


def responses(text, tools):
    offered = [{"type": "namespace", "tools": [{"type": "custom", "name": name} for name in tools]}]
    return "/v1/responses", {"model": "m", "input": [{"tools": offered}, {"content": text}]}


def completions(text, tools):
    offered = [{"function": {"name": name, "parameters": SCHEMA}} for name in tools]
    body = {"model": "m", "stream": True, "messages": [{"content": text}], "tools": offered}
    return "/v1/chat/completions", body


def gemini(text, tools):
    offered = [{"functionDeclarations": [{"name": name, "parametersJsonSchema": SCHEMA} for name in tools]}]
    return "/v1beta/models/m:streamGenerateContent?alt=sse", {"contents": [{"text": text}], "tools": offered}


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def ask(model, text="go", tools=("Read", "Write", "Bash"), shape=messages):
    path, body = shape(text, tools)
    return httpx.post(model.url + path, json=body, trust_env=False)


@pytest.mark.parametrize(
    ("shape", "writer", "shell"),
    [
        (messages, "Write", "Bash"),
        (responses, "exec", "exec"),
        (completions, "write", "bash"),
        (completions, "write_file", "terminal"),
        (gemini, "write_file", "run_shell_command"),
    ],
)
def test_one_script_calls_the_tools_of_any_harness(server, shape, writer, shell):
    model = server.model(r.write("a.py", "fixed"), r.shell("make test"), r.say("done"), r.usage_limit())
    tools = ("read", "search", writer, shell)
    wrote, ran, said, refused = (ask(model, "the objective", tools, shape) for _ in range(4))
    assert f'"name": "{writer}"' in wrote.text and "a.py" in wrote.text and "fixed" in wrote.text
    assert f'"name": "{shell}"' in ran.text and "make test" in ran.text
    assert '"done"' in said.text
    assert refused.status_code == 429
    seen = model.requests[0]
    assert (seen.model, seen.text, set(seen.tools)) == ("m", "the objective", set(tools))


def test_a_side_call_does_not_spend_the_script(server):
    model = server.model(r.say("first"))
    assert "first" not in ask(model, "name this session", tools=()).text
    assert "first" in ask(model).text
    assert len(model.requests) == 1


def test_a_failure_answers_every_retry_but_not_the_next_conversation(server):
    model = server.model(r.server_error(), r.say("better"), r.unauthorized())
    assert [ask(model, text).status_code for text in "aaabcd"] == [500, 500, 500, 200, 401, 401]


def test_a_usage_limit_names_its_reset(server):
    model = server.model(r.usage_limit(1900000000))
    assert ask(model).headers["anthropic-ratelimit-unified-reset"] == "1900000000"
    assert ask(model, shape=responses).json()["error"]["resets_at"] == 1900000000


def test_callers_and_cues_have_scripts_of_their_own(server):
    one = server.model(r.say("otherwise")).when("reviewer", r.verdict("fail"))
    other = server.model(r.say("elsewhere"))
    assert "elsewhere" in ask(other, "You are the reviewer").text
    assert json.dumps(r.verdict("fail").text) in ask(one, "You are the reviewer").text
    assert "otherwise" in ask(one).text
    assert "no reply left" in ask(one).json()["error"]["message"]


def test_a_hang_holds_only_its_own_request(server):
    hang = r.hang(r.say("late"))
    model = server.model(hang, r.say("next"))
    with ThreadPoolExecutor() as pool:
        held = pool.submit(ask, model)
        hang.reached.wait()
        assert "next" in ask(model).text
        assert not held.done()
        hang.released.set()
        assert "late" in held.result().text


def test_a_tool_that_is_not_offered_ends_the_turn(server):
    model = server.model(r.shell("make"))
    assert "I have no shell tool" in ask(model, tools=("Read", "Grep", "Glob")).text


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_has_a_valid_profile(server, preset):
    model = server.model()
    entry = profile(preset, model)
    assert Profile.model_validate(entry).sandbox.ports == [server.server_port]
    assert model.url in json.dumps(entry)


def test_with_only_a_shell_on_offer_a_write_is_a_command(server, tmp_path):
    model = server.model(r.write("new folder/a.txt", "it's $HOME %s\n"))
    answer = ask(model, tools=("exec_command", "write_stdin", "view_image"), shape=responses)
    (call,) = json.loads(answer.text.rpartition("data: ")[2])["response"]["output"]
    subprocess.run(json.loads(call["arguments"])["cmd"], shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "new folder/a.txt").read_text() == "it's $HOME %s\n"
