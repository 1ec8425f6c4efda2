"""The login of GitHub's own command-line program, for a connection without a `token`."""

import shutil
import subprocess
from collections.abc import Mapping

from workcore.providers.tracker import TIMEOUT_SECONDS, Misconfigured, Unavailable


def gh_token(host: str, environ: Mapping[str, str]) -> str:
    """Only the project's environment counts: a server's own login is never lent to a project."""
    remedy = f'give the connection a `token` such as {{secret: "env:NAME"}}, or run `gh auth login -h {host}`'
    program = shutil.which("gh", path=environ.get("PATH", ""))
    if program is None:
        raise Misconfigured(f"there is no token for {host}, and no `gh` program; {remedy}")
    try:
        done = subprocess.run(
            [program, "auth", "token", "--hostname", host],
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise Unavailable("`gh auth token` did not answer; unlock the keyring that it uses") from error
    if done.returncode != 0 or not done.stdout.strip():
        raise Misconfigured(f"`gh` is not logged in to {host}; {remedy}")
    return done.stdout.strip()
