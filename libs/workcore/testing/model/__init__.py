"""A model server on loopback that follows a script, so that real harnesses run with no account."""
