"""The pods of known workloads, and the search for static and bare pods."""

import asyncio
import re
from collections import defaultdict

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.listing import field_is
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import PODS
from kube_vitals.subjects.controllers.controller import MAX_PODS, Controller
from kube_vitals.subjects.controllers.evictions import eviction_loop
from kube_vitals.subjects.controllers.health import FAILING_SHARE, looping
from kube_vitals.subjects.controllers.holders import could_name_pod, host_of, pod_name_in
from kube_vitals.subjects.controllers.objects import PodObject
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.roles import ANY
from kube_vitals.subjects.controllers.search import Clue, unexplained
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.owners import foreign_workload
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import REPLICATED, WorkloadId, WorkloadRecord

_WHOLE = Codec(PodObject, lambda pod: pod)
# Leaves out the pods of Deployments, StatefulSets, DaemonSets and Jobs.
_UNREPLICATED = "!pod-template-hash,!controller-revision-hash,!job-name"
# A generated name keeps at least this much of its workload's.
_UNCUT = 58
_POD_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,252}")
_MOST_READ = 500
_FINISHED_PODS_KEPT = 50
_READS_PER_ROUND = 100
_SEARCHES_PER_ROUND = 40
_LOOKUPS_PER_ROUND = 10
_RECHECKS_PER_ROUND = 10
_RECHECK_EVERY = 60


class Pods:
    def __init__(self, source: Source, signal: ControllerSignal, wake: asyncio.Event) -> None:
        self._source = source
        self._signal = signal
        self._directory = signal.directory
        self.of_workloads = Backlog[WorkloadId](source.clock, wake)
        self._searches = Backlog[str](source.clock, wake)
        self._lookups = Backlog[str](source.clock, wake)
        self._looked_up: set[str] = set()
        self._by_namespace: dict[str, list[Controller]] = {}
        # Namespace -> the clues there that may lead to a static or bare pod.
        self._open_clues: dict[str, list[Clue]] = {}

    def listed(self) -> None:
        for workload in self._directory.known:
            self.of_workloads.add(workload, urgent=True)
        for namespace in self._open_clues:
            self._searches.add(namespace, urgent=True)

    def changed(self, key: Key) -> None:
        """Called for every pod event in the cluster."""
        namespace, name = key
        for controller in self._by_namespace.get(namespace, ()):
            workload = controller.workload
            if (name.startswith(workload.name[:_UNCUT]) or workload.is_known_by_its_pods) and _may_be_its_pod(
                controller, name
            ):
                self.of_workloads.add(workload)
                if name.startswith(workload.name[:_UNCUT]):
                    return
        if namespace in self._open_clues:
            self._searches.add(namespace)

    def annotated(self, key: Key) -> None:
        if not any(could_name_pod(one.record, key[1]) for one in self._by_namespace.get(key[0], ())):
            self.of_workloads.add(WorkloadId(key[0], "Pod", key[1]))

    def recheck_troubled(self) -> None:
        """A watch can fall silent without ending. So trouble that time alone would end, or begin, is read again."""
        now = self._source.clock.now()
        due = [one for one in self._signal.controllers() if one.pods is not None and _is_due(one, now)]
        for controller in sorted(due, key=lambda one: one.pods_read_at)[:_RECHECKS_PER_ROUND]:
            if PODS not in self._signal.failures:
                self.of_workloads.add(controller.workload, urgent=True)

    def follow_known(self) -> None:
        present: dict[str, list[Controller]] = defaultdict(list)
        for controller in self._directory.known.values():
            present[controller.workload.namespace].append(controller)
        # The longest name first, as `db-proxy` has the better claim than `db` to db-proxy-xxxxx.
        self._by_namespace = {
            namespace: sorted(found, key=lambda one: -len(one.workload.name)) for namespace, found in present.items()
        }

    def follow_clues(self) -> None:
        """To be called once the replicated workloads have been searched, as they answer most clues."""
        before, self._open_clues = self._open_clues, {}
        for namespace, clues in self._directory.clues.items():
            records = [one.record for one in self._by_namespace.get(namespace, ()) if not one.removed]
            # Only static pods are found by a lock's name alone.
            wanted = [
                clue for clue in clues if clue.text != ANY and (clue.kind != "name" or namespace == "kube-system")
            ]
            if found := unexplained(wanted, records):
                self._open_clues[namespace] = found
                if not set(found) <= set(before.get(namespace, ())):
                    self._searches.add(namespace, urgent=True)
        self._signal.crowded &= self._open_clues.keys()

    async def refresh(self) -> bool:
        self.follow_known()
        workloads = self.of_workloads.take(_READS_PER_ROUND if self._signal.first_pass_done else None, self._is_urgent)
        await self._source.work_off(self.of_workloads, workloads, lambda _: PODS, self._read)
        return bool(workloads)

    def _is_urgent(self, workload: WorkloadId) -> bool:
        known = self._directory.known.get(workload)
        return known is None or known.removed or self._directory.comes_first(known)

    async def search(self) -> bool:
        namespaces = self._searches.take(_SEARCHES_PER_ROUND)
        await self._source.work_off(self._searches, namespaces, lambda _: PODS, self._search)
        return bool(namespaces)

    async def look_up_holders(self) -> bool:
        """A lock's holder may run in any namespace. Each is asked for once, by its name."""
        directory = self._directory
        hosts = {host_of(record.holder) for record in directory.unjoined.values()}
        hosts = set(filter(_POD_NAME.fullmatch, hosts))
        cache = self._signal.cache(PODS)
        if cache and cache.objects:
            for host in hosts - self._looked_up:
                self._lookups.add(host)
            self._looked_up = hosts
        directory.holder_namespaces = {
            host: space for host, space in directory.holder_namespaces.items() if host in hosts
        }
        before = dict(directory.holder_namespaces), len(directory.known)
        await self._source.work_off(
            self._lookups, self._lookups.take(_LOOKUPS_PER_ROUND), lambda _: PODS, self._look_up
        )
        return (directory.holder_namespaces, len(directory.known)) != before

    async def _look_up(self, host: str) -> None:
        if host in self._looked_up and self._source.can_read(PODS):
            # Version 0 is served from the API server's cache. Older servers would read every pod from etcd.
            by_name = field_is("metadata.name", pod_name_in(host))
            found = await self._source.all(PODS, "", _WHOLE, fieldSelector=by_name, resourceVersion="0")
            if len(found) == 1:
                self._directory.holder_namespaces[host] = next(iter(found))[0]
                await self._adopt_owner(next(iter(found.values())), leads=True)

    async def _read(self, workload: WorkloadId) -> None:
        directory, cache = self._directory, self._signal.cache(PODS, workload.namespace)
        if cache is None or cache.forbidden or not cache.sync.syncs:
            return  # its first list will ask again
        controller = directory.known.get(workload)
        before = controller.pods if controller else None
        if workload.kind == "Pod":
            pod = await self._source.one(PODS, (workload.namespace, workload.name), _WHOLE)
            if not (pod and self._adopt(pod)):
                directory.observe_removal(workload, self._source.clock.now())
        elif controller and not controller.removed and not controller.record.ignored:
            pods, now = await self._list(controller.record), self._source.clock.now()
            if workload.is_known_by_its_pods:
                controller.observe(controller.record._replace(wanted=sum(not pod.finished for pod in pods)), now)
            controller.observe_pods(pods, now, self._signal.started)
        news = controller is not None and controller.pods != before and controller.record.wanted <= MAX_PODS
        self.of_workloads.done(workload, fruitful=news)

    async def _list(self, record: WorkloadRecord) -> list[PodRecord]:
        codec = Codec(PodObject, lambda pod: PodRecord.of(pod) if record.owns(pod) else None)
        unfinished: list[PodRecord] = []
        finished: list[PodRecord] = []
        objects, is_short = 0, record.id.kind == "DaemonSet" and record.ready <= (1 - FAILING_SHARE) * record.wanted
        async for page in self._source.pages(PODS, record.id.namespace, codec, labelSelector=record.selector):
            for pod in page.kept.values():
                (finished if pod.finished else unfinished).append(pod)
            objects += page.objects
            telling = [pod for pod in unfinished if not pod.ready] if is_short else unfinished
            if len(telling) >= MAX_PODS or objects >= _MOST_READ:
                break
        # Of many evicted pods, the first may still own a leader-for-life lock, and the latest show a loop.
        finished.sort(key=lambda pod: pod.created)
        del finished[1 : 1 - _FINISHED_PODS_KEPT]
        return sorted(unfinished, key=lambda pod: (pod.deleting, is_short and pod.ready))[:MAX_PODS] + finished

    async def _search(self, namespace: str) -> None:
        directory, source, clues = self._directory, self._source, self._open_clues.get(namespace, [])
        cache = self._signal.cache(PODS, namespace)
        if cache is None or cache.forbidden or not cache.sync.syncs:
            return
        known, objects = len(directory.known), 0
        for account in (clue.text for clue in clues if clue.kind == "account"):
            users: list[PodObject] = []
            if cache.objects:
                running = f"{field_is('spec.serviceAccountName', account)},status.phase!=Failed,status.phase!=Succeeded"
                users += (await anext(source.pages(PODS, namespace, _WHOLE, fieldSelector=running))).kept.values()
            directory.unused_accounts.discard((namespace, account))
            if not users and all(source.can_read(type_, namespace) for type_ in REPLICATED.values()):
                directory.unused_accounts.add((namespace, account))
            objects += len(users)
            for pod in users:
                self._adopt(pod)
        if cache.objects and any(clue.kind != "account" for clue in clues):
            self._signal.crowded.discard(namespace)
            async for page in source.pages(PODS, namespace, _WHOLE, labelSelector=_UNREPLICATED):
                objects += page.objects
                for pod in page.kept.values():
                    if not self._adopt(pod):
                        await self._adopt_owner(pod, leads=False)
                if page.next and objects >= _MOST_READ:
                    self._signal.crowded.add(namespace)
                    break
        self._searches.done(namespace, fruitful=len(directory.known) > known, objects=objects)

    async def _adopt_owner(self, pod: PodObject, *, leads: bool) -> None:
        """Rights alone do not count here: the pods of a database may have a controller's."""
        directory, namespace = self._directory, pod.metadata.namespace
        known = (one for one in directory.known.values() if one.workload.namespace == namespace and not one.removed)
        if any(one.record.owns(pod) for one in known):
            return
        if record := await foreign_workload(self._source, self._signal.types.discovery, pod):
            clues = (clue for clue in directory.clues.get(namespace, ()) if clue.kind != "account")
            wanted = leads or record.annotated or any(clue.fits(record) for clue in clues)
            if wanted and directory.observe(record, self._source.clock.now()):
                await self._read(record.id)

    def _adopt(self, pod: PodObject) -> bool:
        record, now = WorkloadRecord.of_pod(pod), self._source.clock.now()
        controller = self._directory.observe(record, now) if record and self._directory.wants(record) else None
        if controller:
            controller.observe_pods([PodRecord.of(pod)], now, self._signal.started)
        return controller is not None


def _is_due(controller: Controller, now: float) -> bool:
    read_at, live, wanted = controller.pods_read_at, controller.live_pods(), controller.record.wanted
    loops = looping(controller, now)
    if any(loop.has_recovered(now) for loop in loops):
        return now - read_at > (_RECHECK_EVERY if wanted > MAX_PODS else 1)

    def carries_over(at: float) -> bool:
        replaced = controller.replaced and controller.replaced.goes_on(live, at)
        return bool(replaced or eviction_loop(controller.evictions.values(), live, wanted, at))

    carried = carries_over(read_at)
    if carried and not carries_over(now):
        return True
    return bool(loops or carried or controller.unready_since) and now - read_at > _RECHECK_EVERY


def _may_be_its_pod(controller: Controller, name: str) -> bool:
    lacks_pods = len(controller.live_pods()) < min(controller.record.wanted or 1, MAX_PODS)
    return (
        lacks_pods or could_name_pod(controller.record, name) or any(pod.name == name for pod in controller.pods or ())
    )
