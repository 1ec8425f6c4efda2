"""Finding and installing the programs that Workcore drives."""
