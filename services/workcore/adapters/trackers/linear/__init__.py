"""Linear, over its GraphQL API. It has no well-kept Python client."""

from workcore.adapters.trackers.linear.tracker import Linear

__all__ = ["Linear"]
