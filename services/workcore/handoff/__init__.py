"""Who goes next, from what, and resumed or fresh? The one writer of a Work's life."""
