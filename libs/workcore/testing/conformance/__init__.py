"""One suite for each kind of provider, which all its implementations pass."""
