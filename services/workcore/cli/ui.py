"""`workcore ui`."""

import webbrowser
from typing import Annotated
from urllib.parse import urlencode

import typer

from workcore.cli import phrases
from workcore.cli.gateway import Gateway
from workcore.cli.options import OptionalKey
from workcore.cli.terminal import err, out
from workcore.client import Client


def ui(
    key: OptionalKey = None,
    browser: Annotated[bool, typer.Option(help="Open the link as well as print it.")] = True,
) -> None:
    """Open the console in a browser, signed in."""
    gateway = Gateway()
    offered = gateway.ask(Client.sign_in_code)
    # After `#`, so that the code reaches no proxy's log.
    link = (
        f"{gateway.client.url}/#/sign-in?{urlencode({'code': offered.code} | ({'key': key} if key else {}))}"
    )
    out.tell(link)
    err.tell(f"The link signs one browser in, until {phrases.clock(offered.expires_at)}.", style="dim")
    if browser and not webbrowser.open(link):
        err.tell("No browser was found here; open the link in one.", style="dim")
