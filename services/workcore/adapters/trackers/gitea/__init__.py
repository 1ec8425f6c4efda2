"""Gitea, over its REST API. It has no well-kept Python client."""

from workcore.adapters.trackers.gitea.tracker import Gitea

__all__ = ["Gitea"]
