"""The typed Python client of the gateway's API."""

from workcore.client.api import Client
from workcore.client.errors import Refused, Unreachable, WorkcoreError

__all__ = ["Client", "Refused", "Unreachable", "WorkcoreError"]
