"""Headless Chromium on a user's embedded stack, and Works for it to look at."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from workcore.contracts.config import Config
from workcore.contracts.events.requests import Request
from workcore.testing.needs import need

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 45_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    need(program, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def window(browser, **options):
    """A page in a fresh profile. An uncaught error in any of its tabs, or a breach of the policy, fails."""
    faults = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on(
            "console", lambda said: "Content Security Policy" in said.text and faults.append(said.text)
        )
        yield context.new_page()
    assert faults == []


def sign_in(page, client):
    page.goto(f"{client.url}/#/sign-in?code={client.sign_in_code().code}")
    page.get_by_text("owner", exact=True).wait_for(state="attached")


def add_project(workcore, client, name, config, files=None):
    repository = workcore.repository(files=files)
    client.apply(Config.model_validate(config | {"repository": str(repository)}), name)
    return repository


def start(client, project, key, objective="Do it"):
    client.start(Request(objective=objective, key=key, project=project))


def visit(page, place):
    """As a link within the console does."""
    page.evaluate("place => location.assign(`#/${place}`)", place)
