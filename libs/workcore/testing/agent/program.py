"""The scripted agent's process: `python -I -S program.py SCRIPT_JSON_OR_FILE`.

It starts hundreds of times in a test run, inside sandboxes, so it is one file that imports little and
nothing outside the standard library. `script.py` writes its scripts and documents each action.
"""

import itertools
import json
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """Answers the request with a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        self.error = {"code": code, "message": message, "data": data}


class Client:
    """The other end of standard input and output."""

    def __init__(self) -> None:
        self.answers: SimpleQueue[Json] = SimpleQueue()
        self.ids = itertools.count(1)
        self._writing = threading.Lock()

    def send(self, **message: object) -> None:
        with self._writing:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def ask(self, method: str, **params: object) -> Json:
        self.send(id=next(self.ids), method=method, params=params)
        return self.answers.get()


class Session:
    """One conversation, saved in HOME as it goes so that it survives a kill."""

    def __init__(self, client: Client, script: Json, name: str, params: Json) -> None:
        self.client, self.name = client, name
        self.cwd = Path(params["cwd"])
        self.servers = {server["name"]: server for server in params["mcpServers"]}
        self.resumed = "sessionId" in params
        self.file = Path.home() / ".scripted-agent" / f"{name}.jsonl"
        # Like most real harnesses, it is back in its first mode after a load.
        self.offered: dict[str, list[str]] = {"mode": script["modes"], "model": script["models"]}
        self.chosen = {option: values[0] for option, values in self.offered.items() if values}
        self.cancelled = threading.Event()

    def save(self, **entry: object) -> None:
        with self.file.open("a") as file:
            print(json.dumps(entry), file=file)

    def history(self) -> list[Json]:
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def update(self, kind: str, /, **fields: object) -> None:
        update = {"sessionUpdate": kind, **fields}
        self.client.send(method="session/update", params={"sessionId": self.name, "update": update})

    def choose(self, option: str, value: str) -> None:
        if value not in self.offered.get(option, ()):
            raise Refusal(-32602, f"The scripted agent has no {option} {value!r}")
        self.chosen[option] = value

    def settings(self) -> Json:
        options = [
            {"id": option, "name": option, "category": option, "type": "select", "currentValue": current}
            | {"options": [{"value": value, "name": value} for value in self.offered[option]]}
            for option, current in self.chosen.items()
        ]
        available = [{"id": mode, "name": mode} for mode in self.offered["mode"]]
        modes = {"availableModes": available, "currentModeId": self.chosen["mode"]} if available else None
        return {"configOptions": options, "modes": modes}


class Turn:
    """The answer to one prompt. Each `do_` method is an action that a script may name."""

    def __init__(self, session: Session, prompt: str) -> None:
        self.session, self.prompt = session, prompt
        self.result: Json = {"stopReason": "end_turn"}

    def play(self, turns: list[Json]) -> Json:
        self.session.save(speaker="user", text=self.prompt)
        for turn in turns:
            if all(self.holds(condition, wanted) for condition, wanted in turn["when"].items()):
                self.perform(turn["actions"])
                return {"stopReason": "cancelled"} if self.session.cancelled.is_set() else self.result
        raise Refusal(-32603, "No turn of the script matches this prompt")

    def holds(self, condition: str, wanted: Any) -> bool:
        match condition:
            case "prompt_has" | "prompt_lacks":
                return (wanted in self.prompt) == (condition == "prompt_has")
            case "file_exists" | "file_missing":
                return self.path(wanted).exists() == (condition == "file_exists")
            case "file_has":
                file = self.path(wanted[0])
                return file.exists() and wanted[1].encode() in file.read_bytes()
            case "resumed":
                return self.session.resumed is wanted
            case "nth":
                saved = (file.read_text() for file in self.session.file.parent.iterdir())
                return bool(sum(text.count('{"speaker": "user"') for text in saved) == wanted)
        raise Refusal(-32603, f"The script has an unknown condition: {condition}")

    def perform(self, actions: list[tuple[str, Json]]) -> None:
        for name, arguments in actions:
            if not self.session.cancelled.is_set():
                getattr(self, f"do_{name}")(**arguments)

    def path(self, name: str) -> Path:
        return self.session.cwd / Path(name).expanduser()

    def begin(self, kind: str, title: str, **raw: object) -> Json:
        call_id = f"call-{next(self.session.client.ids)}"
        call = {"toolCallId": call_id, "kind": kind, "title": title, "rawInput": raw}
        self.session.update("tool_call", status="in_progress", **call)
        return call

    def finish(self, call: Json, succeeded: bool) -> None:
        status = "completed" if succeeded else "failed"
        self.session.update("tool_call_update", toolCallId=call["toolCallId"], status=status)

    def do_say(self, text: str) -> None:
        self.session.save(speaker="agent", text=text)
        self.session.update("agent_message_chunk", content={"type": "text", "text": text})

    def do_flood(self, size: int, chunks: int) -> None:
        for _ in range(chunks):
            self.session.update("agent_message_chunk", content={"type": "text", "text": "x" * size})

    def do_echo(self, what: str) -> None:
        told = [entry["text"] for entry in self.session.history() if entry["speaker"] == "user"]
        lines = {
            "prompt": [self.prompt],
            "history": told,
            "environment": [f"{name}={value}" for name, value in sorted(os.environ.items())],
            "settings": [f"{name}={value}" for name, value in self.session.chosen.items()],
        }
        self.do_say("".join(f"{line}\n" for line in lines[what]))

    def do_edit(self, verb: str, path: str, content: str = "") -> None:
        call = self.begin("delete" if verb == "Delete" else "edit", f"{verb} {path}", path=path)
        target = self.path(path)
        try:
            if verb == "Delete":
                target.unlink()
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("ab" if verb == "Append to" else "wb") as file:
                    file.write(content.encode())
        except OSError as error:
            self.finish(call, False)
            self.do_say(f"{verb} {path} failed: {error.strerror}\n")
        else:
            self.finish(call, True)

    def spawn(self, argv: list[str], **options: Any) -> Any:
        # Imported here because most scripts run nothing, and it is slow to import.
        from subprocess import PIPE, Popen

        piped: Json = {"stdin": PIPE, "stdout": PIPE, "encoding": "utf-8", "errors": "replace"}
        return Popen(argv, cwd=self.session.cwd, **piped | options)

    def do_shell(self, command: str) -> None:
        call = self.begin("execute", command, command=command)
        process = self.spawn(["/bin/sh", "-c", f"exec 2>&1\n{command}"])
        output, _ = process.communicate()
        self.finish(call, process.returncode == 0)
        self.do_say(output)

    def do_linger(self, command: str) -> None:
        detached = f"({command}) </dev/null >/dev/null 2>&1 &"
        self.spawn(["/bin/sh", "-c", detached], start_new_session=True).communicate()

    def do_mcp(self, server: str, tool: str, arguments: Json) -> None:
        call = self.begin("other", f"{server}: {tool}", **arguments)
        given = self.session.servers[server]
        env = os.environ | {each["name"]: each["value"] for each in given["env"]}
        with self.spawn([given["command"], *given["args"]], env=env) as process:

            def send(**message: object) -> None:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

            answers = (message for message in map(json.loads, process.stdout) if "method" not in message)
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": IDENTITY}
            send(id=1, method="initialize", params=hello)
            next(answers)
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params={"name": tool, "arguments": arguments})
            answer = next(answers)
            process.terminate()
        result = answer.get("result") or {"isError": True, "content": [{"text": answer["error"]["message"]}]}
        self.finish(call, not result.get("isError"))
        self.do_say("".join(f"{part.get('text', '')}\n" for part in result["content"]))

    def do_plan(self, entries: list[Json]) -> None:
        self.session.update("plan", entries=entries)

    def do_ask(self, kind: str, title: str, raw: Json, allowed: list[Any], denied: list[Any]) -> None:
        call = self.begin(kind, title, **raw)
        # The ids say nothing, since a client must choose by kind.
        kinds = {"a": "allow_always", "b": "allow_once", "c": "reject_once"}
        options = [{"optionId": key, "kind": each, "name": each} for key, each in kinds.items()]
        answer = self.session.client.ask(
            "session/request_permission", sessionId=self.session.name, toolCall=call, options=options
        )
        granted = answer.get("result", {}).get("outcome", {}).get("optionId") in ("a", "b")
        self.finish(call, granted)
        self.perform(allowed if granted else denied)

    def do_sleep(self, seconds: float | None) -> None:
        self.session.cancelled.wait(seconds)

    def do_freeze(self) -> None:
        threading.Event().wait()

    def do_wait_for(self, path: str) -> None:
        while not self.path(path).exists() and not self.session.cancelled.wait(0.02):
            pass

    def do_usage(self, tokens: dict[str, int], usd: float | None) -> None:
        total = sum(tokens.values())
        self.result["usage"] = {**tokens, "totalTokens": total}
        cost = None
        if usd is not None:
            self.session.save(speaker="meter", usd=usd)
            cost = {"amount": sum(each.get("usd", 0) for each in self.session.history()), "currency": "USD"}
        self.session.update("usage_update", used=total, size=max(total, 200_000), cost=cost)

    def do_stop(self, reason: str) -> None:
        self.result["stopReason"] = reason

    def do_error(self, code: int, message: str, data: Json | None) -> None:
        raise Refusal(code, message, data)

    def do_crash(self, code: int, stderr: str) -> None:
        print(stderr, file=sys.stderr, flush=True)
        os._exit(code)


IDENTITY = {"name": "workcore-scripted-agent", "title": "Scripted agent (no model)", "version": "1.0.0"}


class Agent:
    def __init__(self, script: Json) -> None:
        self.script = script
        self.client = Client()
        self.sessions: dict[str, Session] = {}

    def serve(self) -> None:
        for message in map(json.loads, sys.stdin.buffer):
            if "method" not in message:
                self.client.answers.put(message)
            elif message["method"] == "session/cancel":
                self.sessions[message["params"]["sessionId"]].cancelled.set()
            elif "id" in message:
                # Cleared here, in the order of arrival, so that a cancel right behind a prompt counts.
                session = self.sessions.get(message.get("params", {}).get("sessionId"))
                if session and message["method"] == "session/prompt":
                    session.cancelled.clear()
                threading.Thread(target=self.answer, args=[message], daemon=True).start()

    def answer(self, request: Json) -> None:
        try:
            self.client.send(
                id=request["id"], result=self.handle(request["method"], request.get("params", {}))
            )
        except Refusal as refusal:
            self.client.send(id=request["id"], error=refusal.error)
        except Exception as error:
            self.client.send(id=request["id"], error={"code": -32603, "message": repr(error)})

    def handle(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                able = {"loadSession": self.script["resumable"]}
                return {"protocolVersion": 1, "agentInfo": IDENTITY, "agentCapabilities": able}
            case "session/new":
                session = Session(self.client, self.script, os.urandom(8).hex(), params)
                session.file.parent.mkdir(parents=True, exist_ok=True)
                session.file.touch()
                self.sessions[session.name] = session
                return {"sessionId": session.name, **session.settings()}
            case "session/load" if self.script["resumable"]:
                return self.load(Session(self.client, self.script, params["sessionId"], params))
            case "session/set_mode":
                self.sessions[params["sessionId"]].choose("mode", params["modeId"])
                return {}
            case "session/set_config_option":
                session = self.sessions[params["sessionId"]]
                session.choose(params["configId"], params["value"])
                return {"configOptions": session.settings()["configOptions"]}
            case "session/prompt":
                prompt = "\n".join(block.get("text", "") for block in params["prompt"])
                return Turn(self.sessions[params["sessionId"]], prompt).play(self.script["turns"])
        raise Refusal(-32601, f"Method not found: {method}")

    def load(self, session: Session) -> Json:
        if self.script["forgetful"] or not session.file.exists():
            raise Refusal(-32002, f"Session not found: {session.name}")
        for entry in session.history():
            if "text" in entry:
                content = {"type": "text", "text": entry["text"]}
                session.update(f"{entry['speaker']}_message_chunk", content=content)
        self.sessions[session.name] = session
        return session.settings()


if __name__ == "__main__":
    source = sys.argv[1]
    Agent(json.loads(source if source.startswith("{") else Path(source).read_bytes())).serve()
    # A turn may still be running, and must not hold up or garble the exit.
    os._exit(0)
