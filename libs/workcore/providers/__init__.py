"""The protocols that plug-ins implement: one module, entry-point group and conformance suite per kind."""
