"""Workspaces as worktrees of one bare mirror per project."""
