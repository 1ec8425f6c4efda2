"""The Effective Work State, derived from the events that correlation keeps. No I/O."""
