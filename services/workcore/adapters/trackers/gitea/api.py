"""Calls to one repository of a Gitea."""

import itertools
from collections.abc import Iterator
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from workcore.providers.tracker import Account, Unavailable, http, refusal

M = TypeVar("M", bound=BaseModel)

PAGE = 50


class Api:
    def __init__(self, account: Account, url: str, repo: str) -> None:
        self._account, self._root, self._repo = account, f"{url}/api/v1", repo

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """A path is the repository's, unless it starts with a slash."""
        path = path if path.startswith("/") else f"/repos/{self._repo}/{path}".rstrip("/")
        headers = {"Authorization": f"token {self._account.secret('token')}"}
        try:
            response = http().request(method, self._root + path, headers=headers, **options)
        except httpx.TransportError as error:
            raise Unavailable(f"no answer from {self._root} ({type(error).__name__})") from error
        if not response.is_success:
            raise refusal(f"Gitea, for {method} {path},", response)
        return response

    def one(self, shape: type[M], method: str, path: str, **options: Any) -> M:
        return shape.model_validate_json(self.send(method, path, **options).content)

    def whole(self, shape: type[M], path: str) -> list[M]:
        """A list that Gitea gives whole when no page is named. An empty one may be `null`."""
        return [shape.model_validate(each) for each in self.send("GET", path).json() or []]

    def paged(self, shape: type[M], path: str, **params: str) -> Iterator[M]:
        for page in itertools.count(1):
            response = self.send("GET", path, params={**params, "page": page, "limit": PAGE})
            yield from map(shape.model_validate, response.json() or [])
            if "next" not in response.links:
                return
