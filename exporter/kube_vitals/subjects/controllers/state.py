"""The controllers signal: what its input writes, and what everything else reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model import text
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.grouping import grouped
from kube_vitals.model.lifelong_locks import LifelongLock, NamedOwner
from kube_vitals.model.records import LockRecord, Marked, Terminating
from kube_vitals.model.resources import API_SERVICES, CONFIG_MAPS, NODES, PODS, ObjectRef, ResourceType
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.settings import Settings
from kube_vitals.subjects.controllers.claimants import WorkloadClaimants
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.directory import MAX_WORKLOADS, Directory
from kube_vitals.subjects.controllers.health import Health
from kube_vitals.subjects.controllers.load_memory import InterruptedLoad
from kube_vitals.subjects.controllers.nodes import LostNode
from kube_vitals.subjects.controllers.ownership import Owner
from kube_vitals.subjects.controllers.progress import StatusWrites
from kube_vitals.subjects.controllers.roles import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES
from kube_vitals.subjects.controllers.services import Served, servers_of
from kube_vitals.subjects.controllers.workloads import REPLICATED, WorkloadId
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.leases.state import LeaseSignal
from kube_vitals.subjects.leases.state import State as LockState
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.webhooks.state import WebhookSignal

ROLE_TYPES = (ROLES, ROLE_BINDINGS, CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS)
WORKLOAD_TYPES = (PODS, *REPLICATED.values())
CLUSTER_SCOPED = (CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS, API_SERVICES, NODES)
# Their metadata watches say when something has to be read again.
FOLLOWED = (*WORKLOAD_TYPES, *ROLE_TYPES, API_SERVICES, NODES)
# A relist or a short outage changes no verdict.
_TRUST_UNSEEN_FOR = 60
# A read that never answers must not hold up readiness.
_STALLED_AFTER = 5.0
_REJOIN_AT_LEAST_EVERY = 600
_RUNS_WITH_A_LOAD = 3


class ControllerSignal(Signal):
    def __init__(
        self,
        types: TypeSignal,
        leases: LeaseSignal | None,
        webhooks: WebhookSignal | None,
        deletions: DeletionSignal | None,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self.types, self.leases, self.webhooks, self.deletions = types, leases, webhooks, deletions
        self.settings, self.clock = settings, clock
        # What a user was loading when its run, with this start and end, died. The loads subject fills this in.
        self.load_of_run: Callable[[str, float, float], InterruptedLoad | None] = lambda user, started, ended: None
        # Later subjects add to this. Each gives the controllers that run, but in its view do no good.
        self.work_judges: list[Callable[[], Mapping[Controller, Health]]] = []
        self.started = clock.now()
        scope = self._scope = settings.scope
        self.status_writes: dict[ResourceType, StatusWrites] = {}
        self.directory = Directory(scope, self.status_writes)
        # What a read is for -> why it fails, and since when.
        self.failures: dict[ResourceType, tuple[Failure, float]] = {}
        self.log_failure: Failure | None = None
        # Of the nodes that controllers' troubled pods are on: those that are lost, and whether any cannot be read.
        self.lost_nodes: dict[str, LostNode] = {}
        self.nodes_unread = False
        # Namespaces with more ownerless pods than are read.
        self.crowded: set[str] = set()
        self.first_pass_done = False
        # Unix time at which any controller's container last started.
        self.newest_start = 0.0
        # Monotonic time at which the first pass last made progress; None while it waits for the watches.
        self.progress_at: float | None = None
        # Only where no other signal watches every type.
        self.own_caches: dict[ResourceType, list[Cache[Marked]]] = {}
        self._claimants = WorkloadClaimants(
            self.directory, leases.locks if leases else {}, self.status_writes, settings.abandoned_after, clock
        )
        if leases:
            leases.claimants = self._claimants
        if webhooks:
            webhooks.servers_of = lambda service: servers_of(self.directory.by_service.get(service, ()))
        self._joined: object = None

    def controllers(self) -> list[Controller]:
        return [controller for controller in self.directory.controllers if not controller.removed]

    def of_user(self, user: str) -> list[Controller]:
        return self.directory.by_user.get(user, [])

    def finalizer_owner(self, type_: ResourceType, found: Terminating, finalizer: str) -> Owner | None:
        return self.directory.ownership.of_finalizer(type_, found, finalizer)

    def interrupted_load(self, controller: Controller) -> InterruptedLoad | None:
        """What it was seen loading when one of its latest runs ended."""
        runs = list(controller.runs)[: -_RUNS_WITH_A_LOAD - 1 : -1]
        loads = (self.load_of_run(controller.user, run.started, run.ended) for run in runs)
        return next(filter(None, loads), None)

    def cache(self, type_: ResourceType, namespace: str = "") -> Cache[Marked] | None:
        """The watch that covers the type there."""
        caches = self._caches(type_)
        namespaces = self._scope.namespaces
        if namespaces and type_ not in CLUSTER_SCOPED and len(caches) == len(namespaces):
            return caches[namespaces.index(namespace)] if namespace in namespaces else None
        return caches[0] if caches else None

    def is_watched(self, type_: ResourceType) -> bool:
        caches = self._caches(type_)
        return bool(caches) and all(cache.synced for cache in caches)

    def has_searched(self, namespace: str) -> bool:
        """Whether finding no controller there means that there is none."""
        return self.first_pass_done and self._sees_workloads(namespace)

    def can_see(self, workload: WorkloadId) -> bool:
        """Whether what is known of the workload and its pods is current."""
        horizon = self.clock.now() - _TRUST_UNSEEN_FOR
        for type_ in {PODS, REPLICATED.get(workload.kind, PODS)}:
            cache, failure = self.cache(type_, workload.namespace), self.failures.get(type_)
            if cache is None or cache.forbidden or (failure and failure[1] < horizon):
                return False
            if not cache.synced and (cache.sync.unsynced_since or 0) < horizon:
                return False
        return True

    def rejoin(self, *, changed: bool = True) -> bool:
        """Bring the joins up to date with the other signals, and with what was `changed` here. True if it had to."""
        directory = self.directory
        if discovery := self.types.discovery:
            for unserved in self.status_writes.keys() - discovery.types.keys():
                del self.status_writes[unserved]
        locks: dict[ObjectRef, LockRecord] = {}
        unheld = set()
        for verdict in self.leases.verdicts(with_ignored=True) if self.leases else ():
            if verdict.lock:
                locks[verdict.ref] = verdict.lock.record
                if verdict.state not in (LockState.HELD, LockState.UNKNOWN) and self._sees_workloads(
                    verdict.ref.namespace
                ):
                    unheld.add(verdict.ref)
        selectors = {
            key: tuple(sorted(backend.spec.selector.items())) if backend.spec else None
            for key, backend in (self.webhooks.backends.items() if self.webhooks else ())
            if backend.service.sync.syncs
        }
        served = self._served(selectors.keys())
        directory.roles.complete = all(self.is_watched(type_) and type_ not in self.failures for type_ in ROLE_TYPES)
        directory.lifelong_locks = self._lifelong_locks()
        holders = {ref: record.holder for ref, record in locks.items()}
        # What is remembered for a day has to be forgotten even if nothing changes.
        joined = (
            holders,
            unheld,
            directory.lifelong_locks,
            selectors,
            served,
            self.clock.now() // _REJOIN_AT_LEAST_EVERY,
        )
        if not changed and joined == self._joined:
            return False
        self._joined = joined
        aggregated = set(directory.api_services.values())
        known = {key: labels for key, labels in directory.selectors.items() if key in aggregated} | selectors
        directory.selectors = {key: labels for key, labels in known.items() if labels is not None}
        directory.rejoin(locks, unheld, served, self.clock.now())
        self._claimants.note_holders()
        starts = (container.running_since or 0 for one in directory.controllers for _, container in one.containers())
        self.newest_start = max(starts, default=0)
        return True

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        """What is forbidden or left out by a flag is not covered, which is no blindness."""
        if not self._may_watch():
            return {"controllers": False}
        caches = [cache for type_ in WORKLOAD_TYPES for cache in self._caches(type_) if not cache.forbidden]
        if not any(not cache.forbidden for cache in self._caches(PODS)):
            return {}
        failing = any(failure.reason is not Reason.FORBIDDEN for failure, _ in self.failures.values())
        failing |= self.directory.overflowed
        return {"controllers": not outage and not failing and not any(cache.sync.failure for cache in caches)}

    def watches(self) -> Iterator[Watch]:
        return ((type_, cache) for type_, caches in self.own_caches.items() for cache in caches)

    def settled(self) -> bool:
        stalled = self.progress_at is not None and self.clock.monotonic() - self.progress_at > _STALLED_AFTER
        return self.first_pass_done or stalled

    def checked(self) -> str:
        return text.count(len(self.controllers()), "controller")

    def gaps(self) -> Iterator[Gap]:
        for what, types in (
            ("whether controllers run", WORKLOAD_TYPES),
            ("controllers' rights, and controllers that only their rights reveal", ROLE_TYPES),
        ):
            if forbidden := [str(type_) for type_ in types if any(c.forbidden for c in self._caches(type_))]:
                yield Gap(what, "forbidden", f"RBAC does not allow list and watch of {listing(forbidden)}")
            elif (unwatched := [str(type_) for type_ in types if not self._caches(type_)]) and self._may_watch():
                yield Gap(what, "switched_off", f"the flags leave out {listing(unwatched)}")
        for type_, (failure, _) in self.failures.items():
            yield Gap.of(f"controllers' {type_}", failure)
        if not self.first_pass_done:
            yield Gap.of("controllers", None)
        if self.nodes_unread:
            yield Gap("whether a failing controller's node is lost", "forbidden", "it needs list and watch of nodes")
        if self.log_failure:
            yield Gap.of("the logs of controllers that crash", self.log_failure)
        if self.directory.overflowed:
            yield Gap("further controllers", "too_many", f"only {MAX_WORKLOADS:,} workloads are tracked")
        if self.crowded:
            yield Gap(f"bare pods in {listing(sorted(self.crowded))}", "too_many", "there are too many to read")

    def _sees_workloads(self, namespace: str) -> bool:
        watches = (self.cache(type_, namespace) for type_ in WORKLOAD_TYPES)
        return not self.failures and all(watch and watch.synced for watch in watches)

    def _served(self, services: Iterable[Key]) -> dict[Key, Served]:
        if not self.webhooks:
            return {}
        registrars = grouped((hook.service, hook.edit.manager) for hook in self.webhooks.webhooks() if hook.edit)
        backends = self.webhooks.backends
        return {
            key: Served(frozenset(registrars.get(key, ())), backends[key].is_dead and self._sees_workloads(key[0]))
            for key in services
        }

    def _lifelong_locks(self) -> dict[ObjectRef, NamedOwner]:
        feeds = self.leases.feeds if self.leases else {}
        caches = [feed.cache for (type_, _), feed in feeds.items() if type_ == CONFIG_MAPS] or self._caches(CONFIG_MAPS)
        items = (item for cache in caches for item in cache.items.items())
        return {CONFIG_MAPS.ref(*key): item.pod for key, item in items if isinstance(item, LifelongLock)}

    def _may_watch(self) -> bool:
        return not self.types.watches_types or self.types.discovery is not None

    def _caches(self, type_: ResourceType) -> list[Cache[Marked]]:
        return self.own_caches.get(type_) or self.types.caches.get(type_, [])
