"""An ACP agent as somebody would write one from the specification alone. Its argument picks its manner."""

import itertools
import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "s", "update": update})


def ask(number):
    call = {"toolCallId": str(number), "title": f"Run make {number}", "kind": "execute"}
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "s", "toolCall": call, "options": options}
    send(id=f"ask-{number}", method="session/request_permission", params=params)


def allowed():
    return json.loads(sys.stdin.readline())["result"]["outcome"].get("optionId") == "allow_once"


def turn(manner):
    match manner:
        case "429":
            return {"error": {"code": 429, "message": "Slow down"}}
        case "limit":
            say("You have reached your usage limit.")
            return {"result": {"stopReason": "end_turn"}}
        case "floods":
            for number in range(500):
                ask(number)
            sys.stdin.read()
        case "nags":
            for number in itertools.count():
                ask(number)
                allowed()
    ask(0)
    if allowed():
        Path("made.txt").write_text("made\n")
    say('```json\n{"verdict": "pass"}\n```')
    return {"result": {"stopReason": "end_turn"}}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        match request.get("method"):
            case "initialize":
                send(id=request["id"], result={"protocolVersion": 1})
            case "session/new":
                send(id=request["id"], result={"sessionId": "s"})
            case "session/prompt":
                send(id=request["id"], **turn(sys.argv[1]))
