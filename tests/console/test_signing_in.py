"""Only a token, or a code made with one, lets a browser in; and the page runs only its own files."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect

from tests.console.browsing import window
from tests.users import configure, solo
from workcore.client import Client
from workcore.contracts.config import Config
from workcore.embedded.state import StackFolder
from workcore.gateway.routes.console import FOLDER


@pytest.fixture
def token(workcore, client):
    return StackFolder(workcore.home).running().token


def test_ui_opens_a_link_that_signs_one_browser_in_and_holds_no_token(browser, stranger, workcore, token):
    opener = workcore.folder / "opener"
    opener.write_text('#!/bin/sh\nprintf %s "$1" > "$0.link"\n')
    opener.chmod(0o755)
    link = workcore("ui", env={"BROWSER": str(opener)}).stdout.strip()
    assert Path(f"{opener}.link").read_text() == link
    assert token not in link

    stranger.goto(link)
    expect(stranger.get_by_text("No Work yet")).to_be_visible()
    assert "code" not in stranger.url
    kept = stranger.context.storage_state()
    assert kept["cookies"] == []
    assert token not in str(kept)

    with window(browser) as second:
        second.goto(link)
        expect(second.locator("output")).to_contain_text("This link was used already")


def test_a_pasted_token_signs_in_until_signing_out(stranger, client, token):
    stranger.goto(client.url)
    stranger.get_by_label("Token").fill("wrong")
    stranger.keyboard.press("Enter")
    expect(stranger.locator("output")).to_contain_text("unknown or revoked")
    stranger.get_by_label("Token").fill(f" {token} ")
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_text("No Work yet")).to_be_visible()
    assert token not in str(stranger.context.storage_state())

    stranger.get_by_role("button", name="Sign out").click()
    expect(stranger.get_by_label("Token")).to_be_visible()
    assert stranger.context.storage_state()["origins"] == []


def test_a_session_that_has_ended_leads_back_to_signing_in(page):
    page.evaluate("localStorage.setItem('workcore.session', 'console.ended'); location.assign('#/fleet')")
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_viewer_is_told_why_they_cannot_steer_and_revoking_their_token_signs_them_out(stranger, client):
    client.apply(Config(members={"vi": {"role": "viewer"}}))
    client.apply(Config(repository="/nowhere"), "app")
    issued = client.create_token("vi")
    with Client(client.url, issued.token) as viewer:
        stranger.goto(f"{client.url}/#/sign-in?code={viewer.sign_in_code().code}")
    stranger.get_by_role("button", name="New Work").click()
    stranger.get_by_label("Objective").fill("Anything")
    stranger.keyboard.press("Control+Enter")
    expect(stranger.locator("output")).to_contain_text("vi may not start or steer")

    client.revoke_token(issued.id)
    expect(stranger.get_by_label("Token")).to_be_visible()


def test_ui_makes_its_checkout_a_project_and_a_faulty_file_does_not_keep_it_shut(stranger, workcore):
    repository = workcore.repository(solo(), name="shop")
    workcore("ui", "--no-browser", cwd=repository)
    configure(repository, {"flowz": {}})
    told = workcore("ui", "--no-browser", cwd=repository)
    assert "flowz" in told.stderr
    stranger.goto(told.stdout.strip())
    stranger.get_by_role("button", name="New Work").click()
    expect(stranger.locator("dialog select[name=project]")).to_contain_text("shop-")


def test_the_policy_stops_markup_and_inline_styles(browser, client):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(client.url)
        with pytest.raises(Error, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>planted</b>'")
        page.evaluate("document.body.setAttribute('style', 'display: none')")
        expect(page.get_by_label("Token")).to_be_visible()


def test_the_files_name_no_other_host():
    texts = "".join(path.read_text() for path in FOLDER.rglob("*.*"))
    assert set(re.findall(r"\w+://[\w./]+", texts)) == {"http://www.w3.org/2000/svg"}
