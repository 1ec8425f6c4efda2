"""The built-in sandboxes, their defaults, and the probe that tries their promises."""
