"""A harness preset and a tracker for Workcore."""
