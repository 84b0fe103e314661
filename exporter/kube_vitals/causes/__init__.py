"""The linkers, which tie findings to their causes. They cross subjects, and run after all detection."""
