"""Watch the three types of leader lock, and read a lock directly before it is called expired."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kube_vitals.kube.codecs import Codec, MetadataCodec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.informer import Informer, Relay
from kube_vitals.kube.listing import read_one
from kube_vitals.model.cache import Cache
from kube_vitals.model.objects import Lease
from kube_vitals.model.records import NODE_LEASE_NAMESPACE, LockRecord, Marked
from kube_vitals.model.resources import LEASES, ObjectRef, ResourceType, ServedType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.leases.lock import Lock
from kube_vitals.subjects.leases.state import READ_WITHIN, LeaseSignal

_TICK = 0.5


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    async with context.tasks() as tasks:
        # Made in the task, by when every subject has added its observers.
        tasks.start("leases", lambda: LockWatches(context, context.vitals.of(LeaseSignal)).run())
        yield


def legacy_lock_caches(signal: LeaseSignal) -> dict[ResourceType, list[Cache[Marked]]]:
    caches: dict[ResourceType, list[Cache[Marked]]] = {}
    for (type_, _), feed in signal.feeds.items():
        if type_ != LEASES:
            caches.setdefault(type_, []).append(feed.cache)
    return caches


def _keep_lease(lease: Lease) -> Marked | None:
    record = LockRecord.of_lease(lease)
    return Marked(None, record) if record else None


class LockWatches:
    def __init__(self, context: Context, signal: LeaseSignal) -> None:
        self._context = context
        self._client = context.client
        self._signal = signal
        self._reading: set[ObjectRef] = set()
        self._read_places = asyncio.Semaphore(10)
        self._lease_codec = Codec(Lease, _keep_lease)
        # The legacy types' informers also serve as those types' metadata informers.
        self._legacy_codec = MetadataCodec(terminating="finalizers" in context.vitals.settings.collectors, locks=True)
        self._informers = {
            (type_, namespace): Informer(
                context.client,
                ServedType(type_, "v1", True).path(namespace),
                self._codec(type_),
                feed.cache,
                context.signal_gate,
                selectors={"fieldSelector": f"metadata.namespace!={NODE_LEASE_NAMESPACE}"} if type_ == LEASES else None,
                observers=[Relay(feed.listed, feed.changed), *context.observers_of(type_)],
            )
            for (type_, namespace), feed in signal.feeds.items()
        }

    async def run(self) -> None:
        async with self._context.tasks() as tasks, asyncio.TaskGroup() as reads:
            for informer in self._informers.values():
                tasks.start(informer.path, informer.run)
            while True:
                await asyncio.sleep(_TICK)
                for lock in self._signal.due_for_reading():
                    if lock.ref not in self._reading:
                        self._reading.add(lock.ref)
                        reads.create_task(self._confirm(lock))

    async def _confirm(self, lock: Lock) -> None:
        ref, before = lock.ref, lock.record
        served = ServedType(ref.type, "v1", True)
        try:
            async with self._read_places:
                key = ref.namespace, ref.name
                found = await read_one(self._client, served, key, self._codec(ref.type), READ_WITHIN - 2 * _TICK)
        except ApiError:
            if lock.record.same_renewal(before):
                lock.note_read(confirmed=False, failed=True)
            return
        finally:
            self._reading.discard(ref)
        if not lock.record.same_renewal(before):
            return  # the watch spoke meanwhile
        record = found.lock if found else None
        unchanged = record is None if lock.deleted_at else record is not None and record.same_renewal(before)
        lock.note_read(confirmed=unchanged, failed=not unchanged)
        if not unchanged:
            self._informers[self._signal.feed_key(ref)].resync()  # the watch has gone silent

    def _codec(self, type_: ResourceType) -> Codec[Marked]:
        return self._lease_codec if type_ == LEASES else self._legacy_codec
