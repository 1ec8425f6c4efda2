"""Asks an OPA server whether a Work may be cleared. Capability takes the answer."""
