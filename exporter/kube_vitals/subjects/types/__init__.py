"""Which types are served, and the metadata watch of each."""
