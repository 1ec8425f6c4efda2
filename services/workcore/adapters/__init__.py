"""Adapters turn intents into provider calls and report facts. They decide nothing for the kernel."""
