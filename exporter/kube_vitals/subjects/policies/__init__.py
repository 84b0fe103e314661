"""Admission policies that cannot be evaluated."""
