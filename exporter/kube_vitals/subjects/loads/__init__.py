"""Controllers' informer syncs, as the API servers' lists of requests in flight show them."""
