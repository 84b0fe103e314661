"""Objects that are being deleted, and what holds them."""
