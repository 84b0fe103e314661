"""Which types are served, how the exporter's own informers and probes fare with them, and how large they are."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model import text
from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import Marked
from kube_vitals.model.resources import Discovery, ResourceType
from kube_vitals.model.server_metrics import Increments, ServerMetrics, WatchListCounter
from kube_vitals.model.sync import Failure, InformerRow, Reason, SyncState, merged
from kube_vitals.settings import Settings
from kube_vitals.subjects.webhooks.catalog import Webhook

OWN_NAME = "kube-vitals"
_WATCH_LIST_WINDOW = 3600
_REMEMBERED_DELETIONS = 500


@dataclass
class Probe:
    sync: SyncState = field(default_factory=SyncState)
    size_bytes: int | None = None


class TypeSignal(Signal):
    def __init__(self, conversions: Cache[tuple[Webhook, ...]], settings: Settings, clock: Clock) -> None:
        self.conversions = conversions
        # Finalizers are read from the same watches.
        self.watches_types = bool(settings.collectors & {"informers", "finalizers"})
        self.discovery: Discovery | None = None
        self.discovery_failure: Failure | None = None
        # Types that discovery stopped listing -> when.
        self.deleted: dict[ResourceType, float] = {}
        # One cache per watched namespace.
        self.caches: dict[ResourceType, list[Cache[Marked]]] = {}
        self.probes = {type_: Probe() for type_ in settings.probed_types}
        self.expected = settings.expected_types
        self._scope = settings.scope
        self._clock = clock
        self._unavailable_since: dict[tuple[str, str], float] = {}
        self._server = ServerMetrics()
        # (Unix time, lists, their seconds)
        self._watch_lists: dict[ResourceType, deque[tuple[float, float, float]]] = {}
        # Process -> how often each type's own informers had synced when that process was last read.
        self._own_syncs: dict[str, Counter[ResourceType]] = {}

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        return (
            {"discovery": bool(self.discovery and not self.discovery_failure and not outage)}
            if self.watches_types
            else {}
        )

    def watches(self) -> Iterator[Watch]:
        return ((type_, cache) for type_, caches in self.caches.items() for cache in caches)

    def settled(self) -> bool:
        return not self.watches_types or bool(self.discovery or self.discovery_failure)

    def gaps(self) -> Iterator[Gap]:
        if self.watches_types and (self.discovery_failure or not self.discovery):
            yield Gap.of("discovery, and so any type not yet known", self.discovery_failure)
        for group, version in sorted(self._unavailable_since):
            yield Gap(f"the types of {group}/{version}", "unavailable", "discovery of the group fails")
        if self.discovery and (self._scope.include or self._scope.exclude):
            left_out = sorted(map(str, self.discovery.types.keys() - self.caches.keys()))
            yield Gap(listing(left_out), "switched_off", "--resources.include and --resources.exclude")

    def checked(self) -> str:
        synced = sum(all(cache.synced for cache in caches) for caches in self.caches.values())
        return f"{synced} of {text.count(len(self.caches), 'type')}" if self.watches_types else ""

    def discovered(self, discovery: Discovery) -> None:
        before, self.discovery, self.discovery_failure = self.discovery, discovery, None
        self._unavailable_since = {
            pair: self._unavailable_since.get(pair, self._clock.now())
            for pair, available in discovery.available.items()
            if not available
        }
        failing = {group for group, _ in self._unavailable_since}
        self.deleted |= {
            type_: self._clock.now()
            for type_ in (before.types.keys() - discovery.types.keys() if before else ())
            if type_.group not in failing
        }
        still_gone = [item for item in self.deleted.items() if item[0] not in discovery.types]
        self.deleted = dict(still_gone[-_REMEMBERED_DELETIONS:])

    def unavailable_groups(self) -> dict[tuple[str, str], float]:
        """(group, version) -> when it was first seen unavailable."""
        return self._unavailable_since

    def why_unserved(self, type_: ResourceType) -> Failure | None:
        """None if the type is served, or if nothing is known yet."""
        if self.discovery is None:
            return self.discovery_failure
        if type_ in self.discovery.types:
            return None
        if any(group == type_.group for group, _ in self._unavailable_since):
            return Failure(Reason.UNAVAILABLE, f"discovery of the group {type_.group} fails")
        return Failure(Reason.NOT_FOUND, f"the cluster serves no listable type {type_}")

    def informer_rows(self) -> Iterator[InformerRow]:
        for type_, caches in self.caches.items():
            yield InformerRow("self", OWN_NAME, type_, merged([cache.sync for cache in caches]))
        for type_ in self.expected:
            if type_ not in self.caches:
                yield InformerRow("self", OWN_NAME, type_, SyncState(failure=self.why_unserved(type_)))
        for type_, probe in self.probes.items():
            yield InformerRow("probe", OWN_NAME, type_, probe.sync)

    def objects(self) -> dict[ResourceType, float]:
        counts = self._served(self._server.objects)
        if not self._scope.namespaces:
            counts |= {type_: caches[0].objects for type_, caches in self.caches.items() if caches[0].synced}
        return counts

    def sizes(self) -> dict[ResourceType, float]:
        measured = {type_: probe.size_bytes for type_, probe in self.probes.items() if probe.size_bytes is not None}
        return self._served(self._server.sizes | measured)

    def watch_list_seconds(self) -> dict[ResourceType, float]:
        horizon = self._clock.now() - _WATCH_LIST_WINDOW
        means = {}
        for type_, readings in self._watch_lists.items():
            if recent := [reading for reading in readings if reading[0] > horizon]:
                means[type_] = sum(reading[2] for reading in recent) / sum(reading[1] for reading in recent)
        return self._served(means)

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        self._server = reading
        own = Counter({type_: sum(cache.sync.syncs for cache in caches) for type_, caches in self.caches.items()})
        own_new = own - self._own_syncs.pop(reading.process, own)
        self._own_syncs = dict([*self._own_syncs.items(), (reading.process, own)][-16:])
        lists: dict[ResourceType, dict[str, float]] = defaultdict(dict)
        for key, rise in increments.counters.items():
            if isinstance(key, WatchListCounter):
                lists[key.type][key.what] = rise
        for type_, risen in lists.items():
            # The exporter's own metadata lists are quick. They must not pass for a controller's.
            if (count := risen.get("count", 0) - own_new[type_]) > 0:
                readings = self._watch_lists.setdefault(type_, deque(maxlen=120))
                readings.append((self._clock.now(), count, risen.get("sum", 0)))
        horizon = self._clock.now() - _WATCH_LIST_WINDOW
        self._watch_lists = {
            type_: readings for type_, readings in self._watch_lists.items() if readings[-1][0] > horizon
        }

    def forget_server_metrics(self) -> None:
        self._server = ServerMetrics()

    def _served(self, values: dict[ResourceType, float]) -> dict[ResourceType, float]:
        # The API server's series outlive their CRD.
        served = self.discovery.types if self.discovery else {}
        return {type_: value for type_, value in values.items() if type_ in served}
