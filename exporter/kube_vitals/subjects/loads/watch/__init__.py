"""Read the API servers' lists of requests in flight."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kube_vitals.subjects.context import Context
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.loads.watch.poller import Poller
from kube_vitals.subjects.server.state import ApiServers


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal, interval = context.vitals.of(LoadSignal), context.vitals.settings.inflight_interval
    assert interval
    poller = Poller(context, signal, interval)
    async with context.tasks() as tasks:
        tasks.start("requests in flight", poller.run)
        if context.vitals.get(ApiServers):
            tasks.start("watch-list histogram", poller.read_metrics_when_a_stream_ends)
        yield
