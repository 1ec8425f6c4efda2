"""Slack, through slack-sdk."""

from workcore.adapters.chat.slack.tracker import Slack

__all__ = ["Slack"]
