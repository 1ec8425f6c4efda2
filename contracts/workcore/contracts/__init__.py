"""What every part of Workcore agrees on: pydantic models, and nothing that does I/O."""
