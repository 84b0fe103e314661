"""Opt-in: time the full list that a fresh client-go informer would ask for. The bytes are counted and discarded."""

import asyncio

from kube_vitals.kube import protobuf
from kube_vitals.kube.errors import ApiError
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.sync import Reason
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.types.state import TypeSignal

_RETRY_WITHIN = 60.0
_SILENCE_LIMIT = 90.0
_HEADERS = {"Accept": f"{protobuf.CONTENT_TYPE},application/json", "Accept-Encoding": "gzip"}


async def run(context: Context, type_: ResourceType) -> None:
    vitals, clock = context.vitals, context.vitals.clock
    types = vitals.of(TypeSignal)
    probe = types.probes[type_]
    state, interval = probe.sync, vitals.settings.probe_interval
    while not (types.discovery or types.discovery_failure):
        await asyncio.sleep(0.1)
    while True:
        started = clock.monotonic()
        try:
            probe.size_bytes = await _list(context, type_)
        except ApiError as error:
            state.synced, state.failure, state.unsynced_since = (
                False,
                error.failure,
                state.unsynced_since or clock.now(),
            )
            state.failures[error.failure.reason] += 1
            # A list that timed out was costly, and must not come more often for that.
            wait = interval if error.failure.reason is Reason.TIMEOUT else min(interval, _RETRY_WITHIN)
            await context.client.pacing.rest(wait)
        else:
            state.synced, state.failure, state.unsynced_since = True, None, None
            state.duration = clock.monotonic() - started
            state.syncs += 1
            await asyncio.sleep(interval)


async def _list(context: Context, type_: ResourceType) -> int:
    signal = context.vitals.of(TypeSignal)
    if failure := signal.why_unserved(type_):
        raise ApiError(*failure)
    assert signal.discovery
    served, size = signal.discovery.types[type_], 0
    for namespace in context.vitals.settings.scope.watched_namespaces if served.namespaced else ("",):
        # client-go also sends a limit, which the watch cache ignores at this version.
        request = context.client.open(
            "list", served.path(namespace), {"resourceVersion": "0"}, _HEADERS, timeout=_SILENCE_LIMIT
        )
        async with request as exchange:
            while chunk := await exchange.next_chunk():
                size += len(chunk)
                exchange.allow(_SILENCE_LIMIT)
                await asyncio.sleep(0)  # one packet can inflate to megabytes
    return size
