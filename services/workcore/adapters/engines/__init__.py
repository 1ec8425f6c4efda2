"""Workflow engines in the built-in flow's place. The engine owns the cursor; this keeps only a reference."""
