"""What is particular to Linear."""

from tests.hosted.fakes.linear import FakeLinear
from workcore.contracts.connections import command_in
from workcore.providers.tracker import Report, connect
from workcore.testing.conformance.tracker import heard

FAKE = FakeLinear


def test_a_session_and_its_prompts_are_one_signal_each_by_webhook_and_by_polling(stage):
    key = stage.open("Title", "Body")
    session = stage.delegate(key, "Use cents")
    stage.prompt(session, "And round half up")
    stage.prompt(session, "", signal="stop")
    [opened], [said, stopped] = heard(stage, key, "delegated"), heard(stage, key, "commented")
    assert (opened.text, said.text, command_in(stopped).action) == (
        "Use cents",
        "And round half up",
        "cancel",
    )
    assert {(each.place, each.sender.login) for each in (opened, said)} == {
        (f"session:{session}", "id-alice")
    }
    tracker = connect(stage.account)
    assert [each for delivery in stage.deliveries() for each in tracker.read(delivery).signals] == [
        opened,
        said,
        stopped,
    ]


def test_a_delegation_without_a_mention_asks_for_nothing_beyond_the_issue(stage):
    key = stage.open("Title", "Body")
    stage.delegate(key)
    assert [each.text for each in heard(stage, key, "delegated")] == [""]


def test_a_session_is_answered_in_activities_and_progress_gives_way(stage):
    key = stage.open("Title", "Body")
    session, tracker = stage.delegate(key), connect(stage.account)
    [opened] = heard(stage, key, "delegated")
    for tone in ("working", "asking", "stopped", "done"):
        tracker.write_report(opened.place, Report(tone, "Headline"), tracker.find_report(opened.place))
    assert [
        (each["agentSessionId"], each["content"]["type"], each["ephemeral"]) for each in stage.activities
    ] == [
        (session, "thought", True),
        (session, "elicitation", False),
        (session, "error", False),
        (session, "response", False),
    ]


def test_the_address_of_a_profile_mentions_coming_in_but_not_going_out(stage):
    key = stage.open("Title", "Body")
    stage.comment(key, "https://linear.app/acme/profiles/robot fix it")
    stage.comment(key, "https://linear.app/acme/profiles/robotics fix it")
    assert [each.mentions for each in heard(stage, key, "commented")] == [True, False]
    connect(stage.account).write_report(
        key, Report("done", "Ask https://linear.app/acme/profiles/alice"), None
    )
    assert "linear.app/" not in stage.comments(key)[-1]


def test_a_personal_key_goes_bare(stage):
    stage.token = "lin_api_" + stage.token
    connect(stage.account).issue(stage.open("Title", "Body"))
    assert {call.headers["authorization"] for call, _ in stage.exchanges} == {stage.token}


def test_taking_a_label_off_and_closing_are_heard_though_linear_records_neither_at_first(stage):
    tracker, key = connect(stage.account), stage.open("Title", "Body", labels=["agent"])
    assert [each.action for each in tracker.history(key)] == ["labeled"]
    stage.label(key, "agent", on=False)
    stage.close(key)
    stage.issues[key.removeprefix("linear:")]["changes"].clear()
    assert {(each.action, each.value) for each in tracker.history(key)} == {
        ("unlabeled", "agent"),
        ("closed", ""),
    }
