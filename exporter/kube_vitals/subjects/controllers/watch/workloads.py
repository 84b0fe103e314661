"""Deployments, StatefulSets and DaemonSets, read only in the namespaces where a clue points."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from kube_vitals.kube.codecs import Codec
from kube_vitals.model.cache import Key
from kube_vitals.subjects.controllers.controller import MAX_PODS
from kube_vitals.subjects.controllers.objects import WorkloadObject
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import REPLICATED, WorkloadId, WorkloadRecord

_MOST_BY_NAME = 3
# One list of a whole type is cheaper than a list for each namespace, unless it has more objects than this for each.
_OBJECTS_PER_REQUEST = 5


class _Job(NamedTuple):
    kind: str
    # "" is every namespace.
    namespace: str
    # Empty for the workloads there that are not known.
    name: str = ""


class Workloads:
    def __init__(
        self, source: Source, signal: ControllerSignal, wake: asyncio.Event, read_pods: Callable[[WorkloadId], None]
    ) -> None:
        self._source = source
        self._signal = signal
        self._directory = signal.directory
        self._read_pods = read_pods
        self._backlog = Backlog[_Job](source.clock, wake)
        # None where the whole namespace has to be listed.
        self._strangers: dict[_Job, set[str] | None] = {}
        self._codecs = {kind: self._codec(kind) for kind in REPLICATED}

    def search(self, namespace: str, kinds: tuple[str, ...] = tuple(REPLICATED)) -> None:
        for kind in kinds:
            self._strangers[_Job(kind, namespace)] = None
            self._backlog.add(_Job(kind, namespace), urgent=True)

    def listed(self, kind: str) -> None:
        for namespace in {*self._directory.clues, *(known.namespace for known in self._directory.known)}:
            self.search(namespace, (kind,))

    def changed(self, kind: str, key: Key) -> None:
        namespace, name = key
        if (namespace, kind, name) in self._directory.known:
            self._backlog.add(_Job(kind, namespace, name))
        elif namespace in self._directory.clues:
            job = _Job(kind, namespace)
            names = self._strangers.setdefault(job, set())
            if names is not None:
                self._strangers[job] = names | {name} if len(names) < _MOST_BY_NAME else None
            self._backlog.add(job)

    def annotated(self, kind: str, key: Key) -> None:
        self._backlog.add(_Job(kind, *key))

    async def refresh(self) -> bool:
        jobs = self._backlog.take()
        sweeps: dict[str, set[_Job]] = defaultdict(set)
        for job in jobs:
            if job.namespace and not job.name and self._strangers.get(job) is None:
                sweeps[job.kind].add(job)
        for kind, merged in sweeps.items():
            cache = self._signal.cache(REPLICATED[kind])
            if cache and len(merged) > 1 and cache.objects <= _OBJECTS_PER_REQUEST * len(merged):
                jobs = [*(job for job in jobs if job not in merged), _Job(kind, "")]
                for job in merged:
                    self._strangers.pop(job, None)
        await self._source.work_off(self._backlog, jobs, lambda job: REPLICATED[job.kind], self._read)
        return bool(jobs)

    async def _read(self, job: _Job) -> None:
        kind, namespace, type_ = job.kind, job.namespace, REPLICATED[job.kind]
        names = {job.name} if job.name else self._strangers.pop(job, None)
        cache = self._signal.cache(type_, namespace)
        if cache is None or cache.forbidden or not cache.sync.syncs:
            return  # its first list will ask again
        found: dict[Key, WorkloadRecord] = {}
        objects = 0
        for name in names or ():
            if record := await self._source.one(type_, (namespace, name), self._codecs[kind]):
                found[namespace, name] = record
        if names is None and cache.objects:
            async for page in self._source.pages(type_, namespace, self._codecs[kind]):
                found |= page.kept
                objects += page.objects
        self._backlog.done(job, fruitful=self._store(job, names, found), objects=objects)

    def _store(self, job: _Job, names: set[str] | None, found: dict[Key, WorkloadRecord]) -> bool:
        directory, now, news = self._directory, self._source.clock.now(), False
        if names is None:
            looked_for = [
                one for one in directory.known if one.kind == job.kind and job.namespace in ("", one.namespace)
            ]
        else:
            looked_for = [WorkloadId(job.namespace, job.kind, name) for name in names]
        for workload in looked_for:
            if (workload.namespace, workload.name) not in found:
                directory.observe_removal(workload, now)
        for record in found.values():
            known = directory.known.get(record.id)
            if known is None or known.removed or known.record != record:
                news = directory.observe(record, now) is not None
                self._read_pods(record.id)
        return news and all(record.wanted <= MAX_PODS for record in found.values() if job.name)

    def _codec(self, kind: str) -> Codec[WorkloadRecord]:
        def keep(workload: WorkloadObject) -> WorkloadRecord | None:
            meta = workload.metadata
            marked = "true" in (meta.annotations.controller, workload.spec.template.metadata.annotations.controller)
            if not (
                marked
                or meta.namespace in self._directory.clues
                or (meta.namespace, kind, meta.name) in self._directory.known
            ):
                return None
            record = WorkloadRecord.of(kind, workload)
            return record if self._directory.wants(record) else None

        return Codec(WorkloadObject, keep)
