"""Measurements. `python -m bench [PART...]` runs them; docs/performance.md gives the method."""
