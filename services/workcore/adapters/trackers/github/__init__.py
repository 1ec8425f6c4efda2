"""GitHub and GitHub Enterprise, through githubkit."""

from workcore.adapters.trackers.github.tracker import GitHub

__all__ = ["GitHub"]
