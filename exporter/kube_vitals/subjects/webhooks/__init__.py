"""Admission and conversion webhooks: their calls, their problems and what they hold up."""
