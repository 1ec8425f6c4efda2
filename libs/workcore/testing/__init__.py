"""For testing Workcore and its plug-ins: given/when/then, conformance suites, and scripted stand-ins."""
