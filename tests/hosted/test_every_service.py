"""What holds for each hosted service beyond the conformance suite."""

import subprocess
import sys
import time
from datetime import datetime

import pytest

from tests.hosted.fakes.github import FakeGitHub
from tests.hosted.fakes.gitlab import FakeGitLab
from tests.hosted.fakes.jira import FakeJiraCloud, FakeJiraDataCenter
from tests.hosted.fakes.linear import FakeLinear
from tests.hosted.fakes.service import Reply, now
from tests.hosted.fakes.slack import FakeSlack
from workcore.providers.tracker import Forged, Gone, Misconfigured, Proposal, Report, Unavailable, connect
from workcore.testing.conformance.tracker import heard

SDKS = {FakeGitHub: "githubkit", FakeGitLab: "gitlab", FakeJiraCloud: "atlassian", FakeSlack: "slack_sdk"}
EVERY = [*SDKS, FakeLinear]


def on(*fakes):
    return pytest.mark.parametrize("stage", fakes, indirect=True)


@on(*SDKS)
def test_a_missing_sdk_names_the_extra(stage, monkeypatch):
    monkeypatch.setitem(sys.modules, SDKS[type(stage)], None)
    with pytest.raises(Misconfigured, match=rf"pip install 'workcore\[{stage.kind}\]'"):
        connect(stage.account)


def test_reading_a_webhook_loads_no_sdk():
    program = """
import sys
from tests.hosted.test_every_service import SDKS, connect
for fake in SDKS:
    with fake().running() as stage:
        stage.comment(stage.open("Title", "Body"), "Hello")
        assert not connect(stage.account).read(stage.deliveries()[-1]).ignored
print(sorted(sys.modules.keys() & SDKS.values()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@on(FakeGitHub, FakeJiraCloud, FakeLinear, FakeSlack)
def test_a_changed_body_is_forged(stage):
    stage.open("Title", "Body")
    delivery = stage.deliveries()[-1]
    with pytest.raises(Forged):
        connect(stage.account).read(delivery._replace(body=delivery.body.replace(b"Body", b"Evil")))


@pytest.mark.parametrize(("stage", "window"), [(FakeLinear, 60), (FakeSlack, 300)], indirect=["stage"])
def test_a_delivery_counts_only_within_its_window(stage, window, monkeypatch):
    stage.open("Title", "Body")
    tracker, delivery, sent = connect(stage.account), stage.deliveries()[-1], time.time()
    monkeypatch.setattr(time, "time", lambda: sent + window - 20)
    assert not tracker.read(delivery).ignored
    for skew in (window + 20, -window - 20):
        monkeypatch.setattr(time, "time", lambda skew=skew: sent + skew)
        with pytest.raises(Forged, match="clock"):
            tracker.read(delivery)


@pytest.mark.parametrize(
    ("stage", "reply", "seconds"),
    [
        (FakeGitHub, Reply({"message": "Slow down"}, 403, {"Retry-After": "17"}), 17),
        (FakeGitHub, Reply({"message": "You have exceeded a secondary rate limit"}, 403), 60),
        (FakeGitHub, Reply({}, 403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}), 0),
        (FakeGitLab, Reply("Retry later", 429, {"Retry-After": "17"}), 17),
        (FakeJiraCloud, Reply({}, 429, {"Retry-After": "17"}), 17),
        (
            FakeLinear,
            Reply({"errors": [{"message": "Limit", "extensions": {"code": "RATELIMITED"}}]}, 400),
            60,
        ),
        (FakeSlack, Reply({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": "17"}), 17),
    ],
    indirect=["stage"],
)
def test_a_rate_limit_says_how_long_to_wait_and_is_not_retried_here(stage, reply, seconds):
    key = stage.open("Title", "Body")
    with stage.refusing("", reply), pytest.raises(Unavailable) as limit:
        connect(stage.account).write_report(key, Report("working", "Planning"), None)
    assert (limit.value.retry_after, len(stage.exchanges)) == (seconds, 1)


@pytest.mark.parametrize("fake", EVERY)
def test_a_service_that_does_not_answer_is_unavailable(fake):
    with fake().running() as stage:
        key = stage.open("Title", "Body")
    with pytest.raises(Unavailable, match="no answer"):
        connect(stage.account).issue(key)


@on(*EVERY)
def test_a_deleted_report_is_gone(stage):
    with pytest.raises(Gone):
        connect(stage.account).write_report(stage.open("Title", "Body"), Report("done", "Completed"), "7")


@on(*EVERY, FakeJiraDataCenter)
def test_polling_is_whole_past_a_page(stage):
    since = datetime.fromisoformat(now("seconds"))
    keys = {stage.open("Title", "Body") for _ in range(120)}
    assert set(connect(stage.account).changed(since)) == keys


@on(FakeJiraCloud, FakeJiraDataCenter, FakeLinear)
def test_a_label_given_at_creation_is_its_creators_signal(stage):
    key = stage.open("Title", "Body", labels=["agent"])
    [labeled] = heard(stage, key, "labeled")
    assert (labeled.value, labeled.sender.login) == ("agent", stage.writer.login)
    stage.close(key)
    assert heard(stage, key, "labeled") == [labeled]


@on(FakeJiraCloud, FakeLinear)
def test_only_the_listed_teams_are_watched(stage):
    since, tracker = datetime.fromisoformat(now("seconds")), connect(stage.account_with(within=["app"]))
    ours, theirs = stage.open("Title", "Body"), stage.open("Title", "Body", team="APPLE")
    assert [tracker.read(delivery).look for delivery in stage.deliveries()] == [ours, None]
    assert set(tracker.changed(since)) == {ours}
    assert tracker.key_of(connect(stage.account).issue(theirs).url) is None


@pytest.mark.parametrize(
    ("stage", "fork"), [(FakeGitHub, {"full_name": "mallory/app"}), (FakeGitLab, 2)], indirect=["stage"]
)
def test_a_pull_request_from_a_fork_or_to_another_base_is_not_adopted(stage, fork):
    stage.push("workcore/fix")
    stage.add_pull("workcore/fix", body="A fork's", source=fork)
    stage.add_pull("workcore/fix", base="release", body="A backport")
    connect(stage.account).propose(Proposal("workcore/fix", None, "Title", "Receipt"))
    assert stage.bodies("workcore/fix") == ["A fork's", "A backport", "Receipt"]
