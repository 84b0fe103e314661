"""Writes that do no good: fights over a field, hot loops, runaway creation, and writes that are always refused."""
