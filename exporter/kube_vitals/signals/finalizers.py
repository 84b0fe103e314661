"""Objects that are being deleted, grouped by what holds them."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, Self

from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.explanations import Attachment, Explanation
from kube_vitals.model.objects import Pod
from kube_vitals.model.records import Marked, NamespaceRecord, Terminating
from kube_vitals.model.resources import ATTACHMENTS, CRDS, NAMESPACES, VOLUMES, ResourceType
from kube_vitals.model.sync import Failure
from kube_vitals.settings import Scope
from kube_vitals.signals.gaps import Gap
from kube_vitals.signals.signal import Signal

if TYPE_CHECKING:
    from kube_vitals.signals.vitals import Vitals

MAX_SERIES = 250
MAX_NAMED_OBJECTS = 100
OTHER = "_other"
FOREGROUND = "foregroundDeletion"
CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
# Up to this many alike objects in a namespace get a finding each; more share one.
_SEPARATELY = 3
_DUE = attrgetter("due")
_HolderKey = tuple[ResourceType, str, str]
_OLDEST_FIRST = attrgetter("due", "name")
# A relist keeps showing what was known. Past this, an object that is long gone could be called stuck.
_TRUST_UNSYNCED_FOR = 120


class Deletion(NamedTuple):
    """Objects of one type and namespace with the same finalizers, oldest first."""

    type: ResourceType
    objects: list[Terminating]

    @property
    def waits_for_objects(self) -> bool:
        finalizers = self.objects[0].finalizers
        return self.type in (NAMESPACES, CRDS) or FOREGROUND in finalizers or CLAIM_PROTECTION in finalizers


class Holder(NamedTuple):
    """The labels of a finalizer series."""

    type: ResourceType
    namespace: str
    finalizer: str


@dataclass(slots=True)
class Tally:
    objects: int
    oldest_due: float


class Overdue(NamedTuple):
    tallies: dict[Holder, Tally]
    folded_series: int
    oldest: list[tuple[Holder, Terminating]]
    unnamed_series: int


class FinalizerSignal(Signal):
    def __init__(
        self,
        caches: dict[ResourceType, list[Cache[Marked]]],
        namespaces: Cache[NamespaceRecord],
        scope: Scope,
        clock: Clock,
    ) -> None:
        self.namespaces = namespaces
        # A claim that is being deleted -> the pods that name it, or why they could not be listed.
        self.claim_users: dict[Key, list[Pod] | Failure] = {}
        # What stuck objects say of themselves, by uid.
        self.explanations: dict[str, Explanation] = {}
        # Those that are stuck, or that attach a stuck volume.
        self.attachments: list[Attachment] | Failure = []
        self.first_reads_pending = False
        self._caches = caches
        self._scope = scope
        self._clock = clock

    @classmethod
    def create(cls, vitals: "Vitals") -> Self | None:
        if "finalizers" not in vitals.settings.collectors:
            return None
        return cls(vitals.informers.caches, vitals.namespaces, vitals.settings.scope, vitals.clock)

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        return {"finalizers": self.up}

    def settled(self) -> bool:
        return not self.first_reads_pending

    def gaps(self) -> Iterator[Gap]:
        if isinstance(self.attachments, Failure):
            yield Gap.of("the attachments of stuck volumes", self.attachments)

    @property
    def up(self) -> bool:
        caches: list[Cache[Marked] | Cache[NamespaceRecord]] = [
            self.namespaces,
            *(cache for caches in self._caches.values() for cache in caches),
        ]
        # Past an informer's cap, an object can be stuck without any series to show it.
        return any(cache.synced for cache in caches) and not any(cache.overflowed for cache in caches)

    def tracked(self) -> int:
        return sum(len(cache.items) for caches in self._caches.values() for cache in caches)

    def batches(self, stuck_after: float) -> Iterator[tuple[Deletion, bool]]:
        """What each finding on deletions is about, and whether that is stuck."""
        stuck_before = self._clock.now() - stuck_after
        alike: dict[tuple[ResourceType, str, tuple[str, ...], bool], list[Terminating]] = defaultdict(list)
        for type_, found in self.terminating():
            alike[type_, found.namespace, found.finalizers, found.due <= stuck_before].append(found)
        for (type_, _, _, stuck), objects in alike.items():
            objects.sort(key=_OLDEST_FIRST)
            together = Deletion(type_, objects)
            # Those that wait for other objects each have causes of their own.
            if len(objects) <= _SEPARATELY or together.waits_for_objects or type_ in (VOLUMES, ATTACHMENTS):
                yield from ((Deletion(type_, [found]), stuck) for found in objects)
            else:
                yield together, stuck

    def terminating_namespaces(self) -> Iterator[tuple[Terminating, dict[str, str]]]:
        """Each with what blocks it: reason -> message."""
        if self._trusted(self.namespaces):
            for record in self.namespaces.items.values():
                if record.terminating and self._scope.covers(record.terminating.name):
                    yield record.terminating, dict(record.blocked_by)

    def of_type(self, type_: ResourceType) -> list[Terminating]:
        trusted = filter(self._trusted, self._caches.get(type_, ()))
        return [item.terminating for cache in trusted for item in cache.items.values() if item.terminating]

    def terminating(self) -> Iterator[tuple[ResourceType, Terminating]]:
        """Every object that is being deleted, in its grace period or not; once, even if two groups serve it."""
        yield from ((NAMESPACES, namespace) for namespace, _ in self.terminating_namespaces())
        seen: set[str] = set()
        for type_ in sorted(self._caches.keys() - {NAMESPACES}):
            for found in self.of_type(type_):
                if not found.uid or found.uid not in seen:
                    seen.add(found.uid)
                    yield type_, found

    def overdue(self) -> Overdue:
        now = self._clock.now()
        groups: dict[_HolderKey, list[Terminating]] = defaultdict(list)
        for type_, found in self.terminating():
            if found.due <= now:
                namespace = found.name if type_ == NAMESPACES else found.namespace
                for finalizer in found.finalizers or ("",):
                    groups[type_, namespace, finalizer].append(found)
        # The oldest objects lie in the groups with the oldest objects.
        by_age = sorted((min(map(_DUE, group)), key, group) for key, group in groups.items())
        named = heapq.nsmallest(
            MAX_NAMED_OBJECTS,
            ((Holder(*key), found) for _, key, group in by_age[:MAX_NAMED_OBJECTS] for found in group),
            key=lambda pair: (pair[1].due, pair[1].name),
        )
        unnamed = sum(map(len, groups.values())) - len(named)
        return Overdue(_folded(by_age), max(0, len(groups) - MAX_SERIES), named, unnamed)

    def _trusted(self, cache: Cache[Marked] | Cache[NamespaceRecord]) -> bool:
        since = cache.sync.unsynced_since
        return since is None or self._clock.now() - since < _TRUST_UNSYNCED_FOR


def _folded(by_age: list[tuple[float, _HolderKey, list[Terminating]]]) -> dict[Holder, Tally]:
    """The oldest keep their labels. The rest lose their namespace, and past the cap once more, their finalizer."""
    kept = {key: Tally(len(group), due) for due, key, group in by_age[:MAX_SERIES]}
    for due, (type_, _, finalizer), group in by_age[MAX_SERIES:]:
        other = type_, OTHER, finalizer
        if other not in kept and len(kept) >= 2 * MAX_SERIES:  # finalizers that embed an object's name
            other = type_, OTHER, OTHER
        if other not in kept:
            kept[other] = Tally(0, due)
        kept[other].objects += len(group)
    return {Holder(*key): tally for key, tally in kept.items()}
