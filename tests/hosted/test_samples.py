"""Payloads that others have published, from a folder beside the checkout."""

import csv
import json
import time
from pathlib import Path
from urllib.parse import urlencode

import pytest
from ruamel.yaml import YAML

from tests.hosted.fakes.github import FakeGitHub
from tests.hosted.fakes.gitlab import FakeGitLab
from tests.hosted.fakes.jira import FakeJiraCloud
from tests.hosted.fakes.linear import FakeLinear
from tests.hosted.fakes.slack import FakeSlack
from workcore.adapters.trackers.jira import adf
from workcore.gateway import intake
from workcore.providers.tracker import connect

SAMPLES = Path(__file__).parents[3] / "shared/samples/webhooks"


def read(fake, body, *, headers=None, event=None, **settings):
    stage = fake()
    stage.url = "https://example.com"
    delivery = stage.signed(body, **({"event": event} if event else {}))
    delivery.headers.update(headers or {})
    return connect(stage.account_with(**settings)).read(delivery)


def github(name, event, body, payload):
    repo, action = payload.get("repository", {}).get("full_name", "acme/app"), payload.get("action")
    reading = read(FakeGitHub, body, event=event, repo=repo)
    assert reading == read(FakeGitHub, urlencode({"payload": body}).encode(), event=event, repo=repo)
    assert read(FakeGitHub, body, event=event).ignored
    quiet = ("deleted", "demilestoned", "milestoned", "locked", "transferred", "unpinned")
    if (event, action) == ("issue_comment", "created") or (event == "issues" and action not in quiet):
        issue = payload["issue"]
        assert reading.look == f"github:{repo.lower()}#{issue['number']}"
        shown = reading.issue and (reading.issue.title, reading.issue.body)
        assert shown == (None if action == "edited" else (issue["title"], issue["body"] or ""))
    elif event.startswith("pull_request") and action in ("closed", "reopened", "submitted", "created"):
        assert reading.look == f"github:{repo.lower()}!{payload['pull_request']['number']}"
    else:
        assert reading.poll if name == "check_run/completed.1.payload.json" else reading.ignored


def gitlab(name, event, body, payload):
    repo = payload["project"]["path_with_namespace"]
    reading = read(FakeGitLab, body, repo=repo)
    numbers = {
        "issue": "#23",
        "merge_request": "!1",
        "note_merge_request": "!1",
        "confidential-comment-event": "#17",
    }
    number = numbers.get(Path(name).stem)
    assert reading.look == f"gitlab:{repo}{number}" if number else reading.ignored


def jira(name, event, body, payload):
    if name.startswith("adf/"):
        text, parts = adf.markdown(adf.Node.model_validate(payload)), []
        json.loads(
            body, object_hook=lambda node: parts.append(node["text"]) if node.get("type") == "text" else None
        )
        assert parts or text.startswith("@")
        assert all(part.strip() in text for part in parts)
    elif "deleted" in name or "issue" not in payload:
        assert read(FakeJiraCloud, body).ignored
    else:
        reading, fields = read(FakeJiraCloud, body), payload["issue"]["fields"]
        assert reading.look == f"jira:{payload['issue']['key']}"
        if "updated" in fields:
            assert (reading.issue.title, reading.issue.labels) == (
                fields["summary"],
                fields.get("labels", []),
            )


def linear(name, event, body, payload):
    fresh = payload | {"webhookTimestamp": time.time() * 1000}
    reading = read(FakeLinear, json.dumps(fresh).encode())
    if event == "IssueLabel" or (event, payload["action"]) == ("Comment", "remove"):
        assert reading.ignored
    elif "url" in payload:
        assert reading.look == f"linear:{payload['url'].split('/')[5].partition('#')[0]}"
    else:
        assert reading.poll


def slack(name, event, body, payload):
    if "command" in payload or payload["type"] == "block_actions":
        form = urlencode(payload if "command" in payload else {"payload": body}).encode()
        assert read(FakeSlack, form, headers={"content-type": "application/x-www-form-urlencoded"}).ignored
    elif "challenge" in payload:
        assert read(FakeSlack, body).reply == payload["challenge"]
    elif "from-bot" in name or "changed" in name:
        assert read(FakeSlack, body).ignored
    else:
        [signal], message = read(FakeSlack, body).signals, payload["event"]
        assert signal.key == f"slack:{message['channel']}/{message.get('thread_ts', message['ts'])}"
        assert (signal.id, signal.sender.login) == (message["ts"], message["user"])
        assert signal.mentions == ("<@" in message["text"] or "DM" in name)
        assert signal.text == message["text"].split("> ")[-1]


def gitea(name, event, body, payload):
    repo, stage = payload["repository"]["full_name"], FakeGitHub()
    stage.url = "https://example.com"
    delivery = stage.delivery(body, {"x-gitea-event": event, "x-gitea-signature": stage.signature(body)})
    reading = connect(stage.account_with(kind="gitea", repo=repo)).read(delivery)
    if "edited" in name:
        assert reading.ignored
    else:
        mark, item = ("#", payload["issue"]) if "issue" in payload else ("!", payload["pull_request"])
        assert reading.look == f"gitea:{repo}{mark}{item['number']}"


def cloud_events(path):
    """As headers and a body."""
    if path.suffix == ".json":
        yield {"content-type": "application/cloudevents+json"}, path.read_bytes()
        return
    for case in YAML(typ="base").load_all(path):
        attributes = case["ContextAttributes"]
        attributes |= attributes.pop("Extensions", {})
        yield {f"ce-{name}": value for name, value in attributes.items()}, case.get("Data", "").encode()


async def test_every_public_payload_is_read_rightly_or_ignored_with_a_reason(subtests):
    if not SAMPLES.is_dir():
        pytest.skip("the public samples are not beside this checkout")
    for path in sorted((SAMPLES / "cloudevents").glob("*/*")):
        for headers, body in cloud_events(path):
            # None of them asks for a Work.
            with (
                subtests.test(path.name),
                pytest.raises(intake.Malformed, match=r"CloudEvent 1\.0|can be sent in"),
            ):
                await intake.take(None, None, headers, body)
    checks = {check.__name__: check for check in (github, gitlab, gitea, jira, linear, slack)}
    rows = csv.DictReader((SAMPLES / "INDEX.tsv").read_text().splitlines(), delimiter="\t")
    events = {row["file"]: row["event_header"].partition(": ")[2] for row in rows}
    for provider, check in checks.items():
        paths = sorted((SAMPLES / provider).rglob("*.json"))
        assert paths
        for path in paths:
            name, body = path.relative_to(SAMPLES / provider).as_posix(), path.read_bytes()
            with subtests.test(f"{provider}/{name}"):
                check(name, events[f"{provider}/{name}"], body, json.loads(body))
