"""Works are started, followed and steered in the browser, on the real stack."""

import re
import time

from playwright.sync_api import expect

from tests.console.browsing import add_project, start, visit
from tests.users import solo
from workcore.contracts.events.requests import Request
from workcore.testing.agent import script as s
from workcore.testing.repositories import git

WRITES = s.turn(s.write("a.txt", "a\n"), s.verdict("pass", "Wrote a."))
HANGS = s.turn(s.say("Halfway.\n"), s.hang())
GATED = solo(WRITES, flows={"default": [{"approve": "May it start?"}, "execute"]})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("navigation", name="Evidence").get_by_role("link", name=name).click()
    return page.locator(".tab")


def status_is(page, words):
    expect(page.locator(".summary .badge")).to_have_text(words)


def opened(page, workcore, client, key, config):
    add_project(workcore, client, key, config)
    start(client, key, key)
    visit(page, f"work?key={key}")


def test_a_work_is_started_approved_failed_over_and_finished(page, workcore, client):
    limited = s.turn(s.write("half.txt", "half\n"), s.rate_limit(time.time() + 600))
    mends = s.turn(
        s.write("a.txt", "mended\n"), s.usage(10, 5, usd=0.5), s.verdict("pass"), prompt_has="Mend it"
    )
    approves = s.turn(s.verdict("pass"), file_has=("a.txt", "mended"))
    config = {
        "profiles": {
            "first": s.profile(limited),
            "second": s.profile(mends, WRITES),
            "critic": s.profile(approves, s.turn(s.verdict("fail", findings=["Mend it."]))),
        },
        "roles": {"execute": {"profiles": ["first", "second"]}, "review": {"profiles": ["critic"]}},
        "checks": {"test": "echo All is well."},
        "flows": {
            "gated": [
                {"approve": "May it start?"},
                "execute",
                {"check": "test"},
                {"role": "review", "on_fail": "execute"},
            ]
        },
    }
    repository = add_project(workcore, client, "story", config)

    press(page, "New Work")
    page.get_by_label("Objective").fill("Round the totals")
    page.get_by_role("dialog").get_by_label("Project").select_option("story")
    page.get_by_label("Flow").select_option("gated")
    page.get_by_label("Key").fill("acme/app#12")
    press(page, "Start")
    status_is(page, "Needs approval")
    expect(page).to_have_title(re.compile(r"^\(\d+\) Round the totals"))
    press(page, "Approve")
    status_is(page, "Completed")
    assert git(repository, "show", f"{client.work('acme/app#12').branch}:a.txt") == "mended"

    lane = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="execute"))
    told = ["first.*rate limited", "takes over.*second.*passed", "resumes.*second.*passed"]
    expect(lane.get_by_role("link")).to_have_text([re.compile(each) for each in told])
    expect(page.get_by_role("table", name="Timeline")).to_contain_text("Round 2")
    expect(page.locator(".summary")).to_contain_text("$0.50 + unknown")
    lane.get_by_text("takes over").click()
    expect(page.locator(".claims")).to_contain_text("Wrote a.")
    expect(page.get_by_role("region", name="Output")).to_contain_text("Write a.txt")
    expect(open_tab(page, "Handoff")).to_contain_text(re.compile("attempt 2.*half.txt.*rate_limited", re.S))
    expect(open_tab(page, "Diff").locator(".added")).to_have_text(["+mended", "+half"])
    expect(open_tab(page, "Plan and findings")).to_contain_text("Mend it.")
    page.get_by_role("link", name="Check log").first.click()
    expect(page.get_by_role("region", name="Check log")).to_contain_text("All is well.")
    expect(open_tab(page, "Decisions")).to_contain_text("owner approved it.")
    expect(open_tab(page, "Capabilities").locator(".badge")).to_have_text(["cleared"] * 4)
    expect(open_tab(page, "Sources")).to_contain_text("No conflict was found.")

    page.get_by_role("link", name="Fleet").click()
    expect(page.get_by_role("table", name="Runners")).to_contain_text("bubblewrap")
    expect(page.get_by_role("table", name="Cool-downs")).to_contain_text("first")
    expect(page.get_by_role("table", name="Profiles")).to_contain_text("critic")
    page.get_by_role("link", name="Stats").click()
    second = page.get_by_role("table", name="execute").get_by_role("row", name="second")
    expect(second).to_contain_text(re.compile(r"2 attempts100%100%2\.0.*\$0\.50 \(1 unknown\)"))
    printed = next(line for line in workcore("stats").stdout.splitlines() if "second" in line)
    assert re.fullmatch(r"execute +second +2 +100% +100% +2\.0 +\S+ +\$0\.50 \(1 unknown\)", printed)


def test_a_denied_work_fails_and_retry_opens_its_next_generation(page, workcore, client):
    opened(page, workcore, client, "denied", GATED)
    page.get_by_label("Note").fill("Not today")
    page.keyboard.press("Enter")
    press(page, "Deny")
    status_is(page, "Failed")
    assert '"note":"Not today"' in "".join(client.history("denied"))

    press(page, "Retry")
    status_is(page, "Needs approval")
    page.locator(".summary").get_by_role("link", name="1").click()
    status_is(page, "Failed")


def test_a_reply_reaches_the_agent_that_asked(page, workcore, client):
    asks = s.turn(s.verdict("needs_input", open_questions=["Which colour?"]))
    paints = s.turn(s.write("colour.txt", "teal"), s.verdict("pass"), prompt_has="teal")
    opened(page, workcore, client, "asked", solo(paints, asks))
    expect(page.locator(".callout")).to_contain_text("Which colour?")
    page.get_by_label("Message").fill("teal")
    press(page, "Reply")
    status_is(page, "Completed")
    expect(page.get_by_label("Message")).to_have_value("")


def test_a_live_work_is_paused_resumed_and_handed_over(page, workcore, client):
    config = solo(HANGS)
    config["profiles"]["other"] = s.profile(WRITES)
    opened(page, workcore, client, "live", config)
    expect(page.get_by_role("region", name="Output")).to_contain_text("Halfway.")
    with page.expect_response("**/logs/1?*"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    press(page, "Pause")
    status_is(page, "Paused")
    assert page.get_by_role("region", name="Output").text_content().count("Halfway.") == 1
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    press(page, "Resume")
    status_is(page, "Running")

    press(page, "Hand over…")
    page.get_by_label("To profile").select_option("other")
    press(page, "Hand over")
    status_is(page, "Completed")
    assert client.work("live").attempts[-1].profile == "other"


def test_cancelling_asks_first(page, workcore, client):
    opened(page, workcore, client, "unwanted", GATED)
    press(page, "Cancel…")
    press(page, "Close")
    assert not client.work("unwanted").finished
    press(page, "Cancel…")
    press(page, "Cancel the Work")
    status_is(page, "Cancelled")


def test_a_sibling_is_picked(page, workcore, client):
    add_project(workcore, client, "duel", solo(WRITES))
    client.start(Request(objective="Write a", key="duel-agent", project="duel", group="duel"))
    visit(page, "work?key=duel-agent")
    press(page, "Pick")
    status_is(page, "Completed")


def test_a_refused_request_says_why_and_keeps_what_was_typed(page, workcore, client):
    add_project(workcore, client, "picky", GATED)
    press(page, "New Work")
    page.get_by_label("Objective").fill("A long objective")
    page.get_by_label("Key").fill("k" * 201)
    press(page, "Start")
    expect(page.locator("output")).to_contain_text("a key has 1 to 200 characters")
    page.keyboard.press("Escape")
    press(page, "New Work")
    expect(page.get_by_label("Objective")).to_have_value("A long objective")


def test_a_request_whose_answer_was_lost_starts_one_work_when_sent_again(page, workcore, client):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    add_project(workcore, client, "flaky", GATED)
    page.route("**/v1/works", lose_the_answer, times=1)
    press(page, "New Work")
    page.get_by_label("Objective").fill("Only once")
    page.get_by_role("dialog").get_by_label("Project").select_option("flaky")
    press(page, "Start")
    expect(page.locator("output")).to_contain_text("does not answer")
    press(page, "Start")
    status_is(page, "Needs approval")
    assert len(list(client.works(project="flaky"))) == 1
