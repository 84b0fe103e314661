"""Watch Warning Events, sample objects whose status was written, and watch a type whole while any of it fails.

Metadata shows that a status was written, but not what it says. So each type with a status is sampled once at the start,
and then as its objects change, ever more rarely while they prove healthy. A cluster at rest costs no request.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.informer import Informer
from kube_vitals.kube.listing import pages, read_one
from kube_vitals.kube.peeking import Change
from kube_vitals.kube.tasks import Tasks
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.resources import EVENTS, LEASES, PODS, ResourceType, ServedType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.controllers.reconciled import ReconciledObject
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.types.watch.metadata import until_watches_settle
from kube_vitals.subjects.work.objects import Outcome, WarningEvent
from kube_vitals.subjects.work.state import MAX_OUTCOMES, WorkSignal

# Whole objects are large, and a page is held in memory while it is decoded.
_PAGE_SIZE = 50
_FIRST_PAGES = 2
_LISTED_UP_TO = 20
_SAMPLED_BY_NAME = 3
_TIMEOUT = 15.0
_TICK = 0.5
_REVIEW_EVERY = 2.0
_WATCH_ON_FOR = 60.0
_READINESS_WAITS = 8.0

_WHOLE = Codec(ReconciledObject, Outcome.of)
# A built-in type has no such conditions, and may hold secrets.
_METADATA = Codec(ReconciledObject, Outcome.of)
_METADATA.list_accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_METADATA.watch_accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal = context.vitals.of(WorkSignal)
    reader = _Reader(context, signal)
    signal.first_reads_pending = True
    context.observers.append(lambda type_: None if type_ in (PODS, LEASES) else _Changes(reader, type_))
    async with context.tasks() as tasks:
        codec: Codec[None] = Codec(WarningEvent, signal.observe_event)
        for namespace, cache in signal.events.items():
            path = ServedType(EVENTS, "v1", True).path(namespace)
            warnings = {"fieldSelector": "type=Warning"}
            tasks.start(path, Informer(context.client, path, codec, cache, context.signal_gate, selectors=warnings).run)
        tasks.start("failing objects", reader.run)
        yield


class _Changes:
    def __init__(self, reader: "_Reader", type_: ResourceType) -> None:
        self._reader, self._type, self._is_custom = reader, type_, is_custom(type_)

    def listed(self) -> None:
        if self._is_custom:
            self._reader.sample(self._type, None)

    def changed(self, change: Change) -> None:
        self._reader.note_change(self._type, change.key)
        if self._is_custom and change.kind != "DELETED" and b'"f:conditions"' in change.frame:
            self._reader.sample(self._type, change.key)


class _Reader:
    def __init__(self, context: Context, signal: WorkSignal) -> None:
        self._context, self._signal, self._clock = context, signal, signal.clock
        self._types = signal.controllers.types
        self._backlog = Backlog[ResourceType](signal.clock, asyncio.Event())
        # The objects that changed last. None where the type was listed, and any may have.
        self._changed: dict[ResourceType, list[Key] | None] = {}
        # The monotonic time at which each type was last seen to have a complaint.
        self._troubled_at: dict[ResourceType, float] = {}

    def sample(self, type_: ResourceType, key: Key | None) -> None:
        if type_ not in self._signal.outcomes:
            keys = self._changed.get(type_, [])
            self._changed[type_] = (
                None if key is None or keys is None else [*dict.fromkeys([key, *keys])][:_SAMPLED_BY_NAME]
            )
            self._backlog.add(type_)

    def note_change(self, type_: ResourceType, key: Key) -> None:
        if self._signal.warned and (served := self._served(type_)):
            self._signal.note_change(served, key)

    async def run(self) -> None:
        signal = self._signal
        await until_watches_settle(self._context.vitals)
        give_up = asyncio.get_running_loop().call_later(_READINESS_WAITS, self._release_readiness)
        signal.outcomes.clear()  # after a crash, their watches have ended
        try:
            async with self._context.tasks() as tasks:
                await self._first_look(tasks)
                reviewed_at = self._clock.monotonic()
                while True:
                    await asyncio.sleep(_TICK)
                    found = [await self._read(type_) for type_ in self._backlog.take(1)]
                    if any(found) or self._clock.monotonic() - reviewed_at > _REVIEW_EVERY:
                        reviewed_at = self._clock.monotonic()
                        self._review(tasks)
        finally:
            give_up.cancel()
            self._release_readiness()

    async def _first_look(self, tasks: Tasks[tuple[ResourceType, str]]) -> None:
        for type_ in self._backlog.take():
            await self._read(type_)
        while not self._signal.controllers.settled():
            await asyncio.sleep(0.05)
        self._review(tasks)
        caches = [cache for own in self._signal.outcomes.values() for cache in own]
        while not all(cache.settled(self._clock.monotonic()) for cache in caches):
            await asyncio.sleep(0.05)
        self._release_readiness()

    def _release_readiness(self) -> None:
        self._signal.first_reads_pending = False

    async def _read(self, type_: ResourceType) -> bool:
        """Returns whether any object complains."""
        keys, served = self._changed.pop(type_, None), self._served(type_)
        writes = self._signal.controllers.status_writes.get(type_)
        if not (served and writes and writes.answered):
            return False
        if not self._signal.controllers.is_watched(type_):  # as between a paged list and its watch
            self._backlog.failed(type_)
            return False
        try:
            if keys is None or self._objects(type_) <= _LISTED_UP_TO:
                found = any([await self._first_pages_complain(path) for path in self._paths(served).values()])
            else:
                found = await self._any_complains(served, keys)
        except ApiError:
            self._backlog.failed(type_)
            return False
        self._backlog.done(type_, fruitful=False)
        if found:
            self._troubled_at[type_] = self._clock.monotonic()
        return found

    async def _first_pages_complain(self, path: str) -> bool:
        listed = pages(self._context.client, path, _WHOLE, size=_PAGE_SIZE, timeout=_TIMEOUT)
        for _ in range(_FIRST_PAGES):
            if (page := await anext(listed, None)) and any(map(_complains, page.kept.values())):
                return True
        return False

    async def _any_complains(self, served: ServedType, keys: list[Key]) -> bool:
        for key in keys:
            if _complains(await read_one(self._context.client, served, key, _WHOLE, _TIMEOUT)):
                return True
            await asyncio.sleep(_TICK)
        return False

    def _note_troubled_types(self) -> None:
        signal, now = self._signal, self._clock.monotonic()
        signal.forget_old()
        for type_, caches in signal.outcomes.items():
            if any(_complains(outcome) for cache in caches for outcome in cache.items.values()):
                self._troubled_at[type_] = now
        served_types = self._types.discovery.types.values() if self._types.discovery and signal.warned else ()
        for served in served_types:
            if signal.warnings_on(served) and signal.writers.is_named(served.type):
                self._troubled_at[served.type] = now
        self._troubled_at = {
            type_: at
            for type_, at in self._troubled_at.items()
            if (now - at < _WATCH_ON_FOR or (type_ in signal.too_large and now - at < 3600))
            and type_ in self._types.caches
            if not any(cache.forbidden for cache in self._types.caches[type_])
        }

    def _review(self, tasks: Tasks[tuple[ResourceType, str]]) -> None:
        """Watch the troubled types whole, the smallest first, for as long as there is room."""
        self._note_troubled_types()
        signal, wanted, room = self._signal, {}, MAX_OUTCOMES
        for type_ in sorted(self._troubled_at, key=self._objects):
            if (found := self._served(type_)) and (room := room - self._objects(type_)) >= 0:
                wanted[type_] = found
        signal.too_large = self._troubled_at.keys() - wanted.keys()
        tasks.stop_all_but((type_, namespace) for type_, served in wanted.items() for namespace in self._paths(served))
        signal.outcomes = {
            type_: signal.outcomes.get(type_) or self._watch(tasks, served) for type_, served in wanted.items()
        }

    def _watch(self, tasks: Tasks[tuple[ResourceType, str]], served: ServedType) -> list[Cache[Outcome]]:
        context, codec, caches = self._context, _WHOLE if is_custom(served.type) else _METADATA, []
        for namespace, path in self._paths(served).items():
            informer = Informer(
                context.client, path, codec, Cache(), context.type_gate, page_size=_PAGE_SIZE, max_kept=MAX_OUTCOMES
            )
            tasks.start((served.type, namespace), informer.run)
            caches.append(informer.cache)
        return caches

    def _served(self, type_: ResourceType) -> ServedType | None:
        return self._types.discovery.types.get(type_) if self._types.discovery else None

    def _objects(self, type_: ResourceType) -> int:
        return sum(cache.objects for cache in self._types.caches.get(type_, ()))

    def _paths(self, served: ServedType) -> dict[str, str]:
        namespaces = self._signal.settings.scope.watched_namespaces if served.namespaced else ("",)
        return {namespace: served.path(namespace) for namespace in namespaces}


def _complains(outcome: Outcome | None) -> bool:
    return bool(outcome and outcome.complaint and (outcome.complaint.is_error or outcome.complaint.fault))
