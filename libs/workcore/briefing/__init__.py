"""A handoff as Markdown: what an agent is told, and what `workcore show --handoff` prints."""

from workcore.briefing.markdown import fenced, render

__all__ = ["fenced", "render"]
