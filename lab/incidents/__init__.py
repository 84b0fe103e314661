"""Failures staged on a lab cluster, one module for each family. What they start stops with the cluster."""
