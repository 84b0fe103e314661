"""Informers that do not sync, whichever subject saw them."""
