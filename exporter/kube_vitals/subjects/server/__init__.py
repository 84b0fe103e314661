"""The API servers' own /metrics."""
