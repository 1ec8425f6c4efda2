"""GitLab, through python-gitlab."""

from workcore.adapters.trackers.gitlab.tracker import GitLab

__all__ = ["GitLab"]
