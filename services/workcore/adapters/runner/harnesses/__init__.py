"""The agent programs that a profile can name: one module per preset, and one for any `command:`."""
