"""A real ACP agent that follows a script instead of a model, for tests and the demo."""
