"""Whether the objects that a running controller reconciles come out well, by their conditions and Warning Events."""
