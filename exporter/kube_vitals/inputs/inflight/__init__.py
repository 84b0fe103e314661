"""Read the API servers' lists of requests in flight."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kube_vitals.inputs.context import Context
from kube_vitals.inputs.inflight.poller import Poller
from kube_vitals.signals.inflight import InflightSignal


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal, interval = context.vitals.get(InflightSignal), context.vitals.settings.inflight_interval
    assert signal
    assert interval
    poller = Poller(context, signal, interval)
    async with context.tasks() as tasks:
        tasks.start("requests in flight", poller.run)
        if context.vitals.apiservers:
            tasks.start("watch-list histogram", poller.read_metrics_when_a_stream_ends)
        yield
