"""The status pages. Only `routes` is imported at start-up; the rest, and Jinja2, wait for the first reader."""
