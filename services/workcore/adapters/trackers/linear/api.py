"""Queries to Linear, and what its errors mean."""

import time
from collections.abc import Iterator
from typing import TypeVar

import httpx
from pydantic import BaseModel, JsonValue

from workcore.adapters.trackers.linear.shapes import Page
from workcore.providers.tracker import Account, TrackerError, Unavailable, failure, http, refusal

M = TypeVar("M", bound=BaseModel)

PAGE = "first: 50, after: $after"
"""The arguments of a list that is paged."""
_STATUSES = {
    "authentication error": 401,
    "internal error": 500,
    "network error": 500,
    "lock timeout": 500,
    "bootstrap error": 500,
}


class Api:
    """Each query asks for one chain of single fields, and the answer is what stands at its end."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._url = f"{(account.connection.url or 'https://api.linear.app').rstrip('/')}/graphql"

    def one(self, shape: type[M], query: str, *path: str, **variables: JsonValue) -> M:
        token = self._account.secret("token")
        # A personal key goes bare, and an app's OAuth token as a bearer token.
        headers = {"Authorization": token if token.startswith(("lin_api_", "Bearer ")) else f"Bearer {token}"}
        try:
            response = http().post(self._url, headers=headers, json={"query": query, "variables": variables})
        except httpx.TransportError as error:
            raise Unavailable(f"no answer from {self._url} ({type(error).__name__})") from error
        try:
            document = response.json()
        except ValueError as error:
            raise refusal("Linear", response) from error
        if errors := document.get("errors"):
            raise _meaning(errors[0].get("message", ""), errors[0].get("extensions") or {}, response)
        if not response.is_success:
            raise refusal("Linear", response)
        found = document["data"]
        for name in path:
            found = found[name]
        return shape.model_validate(found)

    def paged(self, shape: type[M], query: str, *path: str, **variables: JsonValue) -> Iterator[M]:
        after = None
        while True:
            page = self.one(Page[object], query, *path, **variables, after=after)
            yield from map(shape.model_validate, page.nodes)
            if not page.page_info.has_next_page:
                return
            after = page.page_info.end_cursor


def nodes(selection: str) -> str:
    return f"{{ nodes {selection} pageInfo {{ hasNextPage endCursor }} }}"


def _meaning(message: str, extensions: dict[str, object], response: httpx.Response) -> TrackerError:
    """The status says little: a rate limit comes as 400, and a missing issue as 200."""
    reason, kind = f"Linear answered: {message[:300]}", str(extensions.get("type"))
    if kind == "ratelimited" or extensions.get("code") == "RATELIMITED":
        return Unavailable(reason, _wait(response.headers))
    status = 404 if message.startswith("Entity not found") else _STATUSES.get(kind, response.status_code)
    return failure(status, reason)


def _wait(headers: httpx.Headers) -> float:
    """The allowance refills steadily, so there is no need to wait for its reset, which may be an hour off."""
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-requests-reset", "")
    return min(max(int(reset) / 1000 - time.time(), 1), 60) if reset.isdecimal() else 60
