"""The `workcore` command."""
