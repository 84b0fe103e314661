"""Informer syncs, lease renewals and webhook errors, as the API server's audit stream shows them."""
