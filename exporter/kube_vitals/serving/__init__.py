"""Serve an aiohttp application under a web configuration file in the Prometheus exporter-toolkit's format."""
