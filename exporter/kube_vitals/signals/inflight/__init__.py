"""Controllers' informer syncs, as the API servers' lists of requests in flight show them."""

from kube_vitals.signals.inflight.signal import InflightSignal

__all__ = ["InflightSignal"]
