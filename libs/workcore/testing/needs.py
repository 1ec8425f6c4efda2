"""Skipping a test whose program is missing, unless skipping is forbidden."""

import os

import pytest


def need(present: object, what: str) -> None:
    """Skip with the reason; fail instead when `WORKCORE_TEST_NO_SKIPS` is set, as it is in CI."""
    if present:
        return
    if os.environ.get("WORKCORE_TEST_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")
