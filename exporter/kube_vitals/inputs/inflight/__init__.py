"""Read the API servers' lists of requests in flight."""

from kube_vitals.inputs.inflight.poller import run

__all__ = ["run"]
