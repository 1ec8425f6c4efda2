"""The runner does what must happen on one host: workspace, sandbox, harness or check, checkpoint, push."""
