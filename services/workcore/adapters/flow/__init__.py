"""The built-in flow: it says which step is next, and keeps no state of its own."""
