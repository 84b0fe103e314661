"""Leader locks: their state, their holders and how long renewals take."""
