"""`workcore diff` and `workcore logs`: what a Work changed, and what its programs printed."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated

import typer

from workcore.cli import story
from workcore.cli.exits import BadInput
from workcore.cli.following import needs_nobody, states
from workcore.cli.gateway import BRIEF_SECONDS, OUTAGE_SECONDS, Gateway
from workcore.cli.options import AsJson, Follow, Generation, WorkKey
from workcore.cli.terminal import Screen, err, out, plain, print_json, safe, write
from workcore.client import Client, Unreachable
from workcore.contracts.workstate import Launch, WorkState

_DIFF_STYLES = (
    (("diff ", "index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"), "bold"),
    (("@@",), "cyan"),
    (("+",), "green"),
    (("-",), "red"),
)


def diff(key: WorkKey, as_json: AsJson = False) -> None:
    """Print the change so far. Piped, it is a patch for `git apply`."""
    gateway = Gateway()
    work = gateway.ask(lambda client: client.work(key))
    patch = gateway.client.diff(key) if work.checkpoint else ()
    if as_json:
        change = work.checkpoint and work.checkpoint.change
        text = b"".join(patch).decode(errors="replace")
        print_json({"key": work.key, "base": work.base, "head": work.head, "change": change, "patch": text})
    elif not (work.checkpoint and work.checkpoint.change.files):
        err.tell(f"{work.key} has changed nothing{'' if work.finished else ' so far'}.")
    elif sys.stdout.isatty():
        tell_diff(out, patch)
    else:
        for chunk in patch:
            write(chunk)


def tell_diff(screen: Screen, patch: Iterable[bytes]) -> None:
    encoded = False
    for lines in _whole_lines(patch):
        shown = []
        for each in lines:
            encoded = encoded and not each.startswith("diff ")
            if not encoded:
                style = next((style for starts, style in _DIFF_STYLES if each.startswith(starts)), "")
                shown.append((f"{each}\n", style))
            encoded = encoded or each == "GIT binary patch"
        screen.tell(*shown, end="")


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[list[str]]:
    """Those that each chunk completes. A patch ends with a newline, so nothing is left over."""
    begun: list[str] = []
    for text in _decoded(chunks):
        complete, newline, rest = text.rpartition("\n")
        if newline:
            yield "".join([*begun, complete]).split("\n")
            begun = []
        begun.append(rest)


def logs(
    key: WorkKey,
    attempt: Annotated[
        str | None, typer.Argument(metavar="ATTEMPT", help="Such as `2` or `check-1`; by default, all.")
    ] = None,
    follow: Follow = False,
    generation: Generation = None,
    as_json: AsJson = False,
) -> None:
    """Print what agents and checks wrote."""
    gateway = Gateway()
    work = gateway.ask(lambda client: client.work(key, generation=generation))
    chosen: Iterable[Launch] = work.launches
    if attempt is not None:
        chosen = [_launch(work, attempt)]
    elif follow and not work.finished:
        chosen = _as_they_start(gateway, key)
    documents = []
    for launch in chosen:
        log = _log(gateway, work, launch, follow=follow)
        if as_json:
            documents.append({"attempt": launch.id, "text": "".join(_decoded(log))})
            continue
        if attempt is None:
            out.tell(f"── {launch.id}: {story.label(launch)}", style="bold")
        _tell_log(log)
    if as_json:
        print_json(documents)


def _log(gateway: Gateway, work: WorkState, launch: Launch, *, follow: bool) -> Iterator[bytes]:
    """After an outage it is read again, and goes on from the byte that it had reached."""
    given = 0

    def opened(client: Client) -> Iterator[bytes]:
        chunks = client.log(work.key, launch.id, generation=work.generation, follow=follow)
        return chain([next(chunks, b"")], chunks)

    while True:
        read, chunks = 0, gateway.ask(opened, patience=OUTAGE_SECONDS if follow else BRIEF_SECONDS)
        try:
            for chunk in chunks:
                yield chunk[max(given - read, 0) :]
                read += len(chunk)
                given = max(given, read)
        except Unreachable:
            if not follow:
                raise
        else:
            return


def _launch(work: WorkState, attempt: str) -> Launch:
    known = {launch.id: launch for launch in work.launches}
    if attempt not in known:
        remedy = f"use one of {', '.join(known)}" if known else "none has started"
        raise BadInput(f"{work.key} has no attempt {attempt}; {remedy}")
    return known[attempt]


def _as_they_start(gateway: Gateway, key: str) -> Iterator[Launch]:
    given: set[str] = set()
    for work in states(gateway, key):
        for launch in work.launches:
            if launch.id not in given:
                given.add(launch.id)
                yield launch
        if not needs_nobody(work):
            return


def _tell_log(log: Iterable[bytes]) -> None:
    last = "\n"
    for text in _decoded(log):
        write(safe(plain(text)).encode())
        last = text[-1]
    if last != "\n":
        write(b"\n")


def _decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    return codecs.iterdecode(chunks, "utf-8", errors="replace")
