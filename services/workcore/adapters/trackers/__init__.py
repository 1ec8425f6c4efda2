"""Trackers and forges: what comes in is translated, and each Work is written back."""
