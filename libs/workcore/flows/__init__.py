"""What a workflow imports to take a Work's steps: one module for each engine."""
