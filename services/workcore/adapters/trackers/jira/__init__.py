"""Jira Cloud and Data Center, through atlassian-python-api."""

from workcore.adapters.trackers.jira.tracker import Jira

__all__ = ["Jira"]
