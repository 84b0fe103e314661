"""Objects that are being deleted, grouped by what holds them."""

import heapq
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.signal import Signal
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import Marked, NamespaceRecord, Terminating
from kube_vitals.model.resources import ATTACHMENTS, CRDS, NAMESPACES, VOLUMES, ResourceType
from kube_vitals.model.sync import Failure
from kube_vitals.settings import Settings
from kube_vitals.subjects.deletions.objects import Attachment, Explanation, Pod
from kube_vitals.subjects.deletions.remaining import UncoveredContent, remaining
from kube_vitals.subjects.types.state import TypeSignal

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
# A relist keeps showing all that was known. Past this only what was stuck stays, as the rest has probably gone.
_TRUST_UNSYNCED_FOR = 120
# A right may have been taken away for good.
_REMEMBER_FORBIDDEN_FOR = 24 * 3600
_MOST_STAND_INS = 10_000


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


class _Sighting(NamedTuple):
    time: float
    objects: list[Terminating]


class _Index:
    """Groupings that do not depend on the time. Readers share their lists, and must not change them."""

    def __init__(self, sources: list[tuple[ResourceType, list[Terminating]]]) -> None:
        self.sources = sources

    def objects(self) -> Iterator[tuple[ResourceType, Terminating]]:
        seen: set[str] = set()
        for type_, objects in self.sources:
            for found in objects:
                if not found.uid or found.uid not in seen:
                    seen.add(found.uid)
                    yield type_, found

    @cached_property
    def alike(self) -> list[Deletion]:
        groups = self._grouped(attrgetter("namespace", "finalizers"))
        for group in groups:
            group.objects.sort(key=_OLDEST_FIRST)
        return groups

    @cached_property
    def held_alike(self) -> list[Deletion]:
        return [
            group
            for group in self._grouped(attrgetter("finalizers", "managers", "writers"))
            if group.objects[0].finalizers
        ]

    def _grouped(self, likeness: Callable[[Terminating], object]) -> list[Deletion]:
        groups: dict[tuple[ResourceType, object], list[Terminating]] = defaultdict(list)
        for type_, found in self.objects():
            groups[type_, likeness(found)].append(found)
        return [Deletion(type_, objects) for (type_, _), objects in groups.items()]


class DeletionSignal(Signal):
    def __init__(
        self,
        types: TypeSignal,
        namespaces: Cache[NamespaceRecord],
        settings: Settings,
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
        self._types = types
        self._caches = types.caches
        self._scope = settings.scope
        self._stuck_after = settings.stuck_after
        # For each type with objects in deletion, those that each of its watches last showed, and when.
        self._sightings: dict[ResourceType, dict[int, _Sighting]] = {}
        self._clock = clock
        self._latest_index = _Index([])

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
        for alike in self._index().alike:
            if alike.objects[-1].due <= stuck_before:
                yield from _batched(alike, True)
                continue
            first_young = bisect_right(alike.objects, stuck_before, key=_DUE)
            yield from _batched(Deletion(alike.type, alike.objects[:first_young]), True)
            yield from _batched(Deletion(alike.type, alike.objects[first_young:]), False)

    def held_alike(self) -> list[tuple[ResourceType, list[Terminating]]]:
        """Objects of one type, in any namespace, whose finalizers are the same and were added by the same managers."""
        unlisted = [(each.type, [each.stand_in] * min(each.objects, _MOST_STAND_INS)) for each in self.uncovered()]
        return [*self._index().held_alike, *(pair for pair in unlisted if pair[1])]

    def uncovered(self) -> Iterator[UncoveredContent]:
        for namespace, blocked_by in self.terminating_namespaces():
            for content in remaining(namespace, blocked_by):
                if not any(cache.synced for cache in self._caches.get(content.type, ())) and not any(
                    found.namespace == namespace.name for found in self.of_type(content.type)
                ):
                    yield content

    def last_seen(self, type_: ResourceType, found: Terminating) -> float | None:
        """None while its type's watch shows it."""
        if type_ == NAMESPACES:
            return None if self.namespaces.synced else self.namespaces.sync.unsynced_since
        caches = self._caches.get(type_, [])
        if any(cache.synced and (found.namespace, found.name) in cache.items for cache in caches):
            return None
        return min((sighting.time for sighting in self._sightings.get(type_, {}).values()), default=None)

    def terminating_namespaces(self) -> Iterator[tuple[Terminating, dict[str, str]]]:
        """Each with what blocks it: reason -> message."""
        latest_due = self._latest_due(None if self.namespaces.synced else self.namespaces.sync.unsynced_since)
        for record in self.namespaces.items.values():
            found = record.terminating
            if found and found.due <= latest_due and self._scope.covers(found.name):
                yield found, dict(record.blocked_by)

    def of_type(self, type_: ResourceType) -> list[Terminating]:
        """What was stuck when its type began to fail stays, since nothing has shown that it is over."""
        now, caches, before = self._clock.now(), self._caches.get(type_, []), self._sightings.pop(type_, {})
        # An API group that fails takes its types out of discovery, and their watches with them.
        failing = not caches and any(group == type_.group for group, _ in self._types.unavailable_groups())
        sightings = before if failing else {}
        for index, cache in enumerate(caches):
            since = now if cache.synced else cache.sync.unsynced_since or now
            sighting = _Sighting(since, [item.terminating for item in cache.items.values() if item.terminating])
            emptied = (
                now - since < _REMEMBER_FORBIDDEN_FOR if cache.forbidden else not (cache.synced or cache.sync.syncs)
            )
            sighting = before.get(index, sighting) if emptied and not sighting.objects else sighting
            if sighting.objects:
                sightings[index] = sighting
        if sightings:
            self._sightings[type_] = sightings
        return [found for sighting in sightings.values() for found in self._still_shown(sighting)]

    def terminating(self) -> Iterator[tuple[ResourceType, Terminating]]:
        """Every object that is being deleted, in its grace period or not; once, even if two groups serve it."""
        return self._index().objects()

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

    def _index(self) -> _Index:
        """Built anew only if an object has changed. The same records compare by identity, which is quick."""
        sources = [(NAMESPACES, [namespace for namespace, _ in self.terminating_namespaces()])]
        sources += [(type_, self.of_type(type_)) for type_ in sorted({*self._caches, *self._sightings} - {NAMESPACES})]
        if sources != self._latest_index.sources:
            self._latest_index = _Index(sources)
        return self._latest_index

    def _still_shown(self, sighting: _Sighting) -> list[Terminating]:
        if sighting.time >= self._clock.now() - 1:
            return sighting.objects
        latest_due, known = self._latest_due(sighting.time), self.namespaces
        return [
            found
            for found in sighting.objects
            if found.due <= latest_due
            # A namespace goes only after its objects.
            if not (found.namespace and known.synced and known.items) or ("", found.namespace) in known.items
        ]

    def _latest_due(self, seen: float | None) -> float:
        """Of the objects that were last seen at that time, those that are due later than this are left out."""
        if seen is None or self._clock.now() - seen < _TRUST_UNSYNCED_FOR:
            return math.inf
        return seen + _TRUST_UNSYNCED_FOR - self._stuck_after


def _batched(alike: Deletion, stuck: bool) -> list[tuple[Deletion, bool]]:
    # Those that wait for other objects each have causes of their own.
    if len(alike.objects) <= _SEPARATELY or alike.waits_for_objects or alike.type in (VOLUMES, ATTACHMENTS):
        return [(Deletion(alike.type, [found]), stuck) for found in alike.objects]
    return [(alike, stuck)]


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
