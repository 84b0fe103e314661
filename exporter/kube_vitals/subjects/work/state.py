"""The Warning Events on controllers' objects, and the outcomes of the types in which something fails."""

from collections.abc import Iterator
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.resources import EVENTS, ResourceType, ServedType
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.writers import KUBERNETES_OWN, Writers
from kube_vitals.subjects.work.objects import Complaint, Outcome, WarningEvent

MAX_WARNED = 10_000
MAX_OUTCOMES = 30_000
_KUBERNETES_REPORTERS = KUBERNETES_OWN | {"default-scheduler"}
# Retries back off to 16 minutes, each pause about as long as all before it.
_LONGEST_RETRY = 20 * 60
_SHORTEST_WAIT = 90
# A recorder sends 25 Events for an object, and then one in five minutes.
_BURST, _AFTER_A_BURST = 20, 360
# A controller writes the status and records the Event of one attempt at nearly the same time.
_SAME_ATTEMPT = 5


class Warned(NamedTuple):
    """The run of Warning Events with one reason on one object."""

    complaint: Complaint
    reporters: tuple[str, ...]
    last: float
    times: int

    def goes_on(self, now: float) -> bool:
        """No Event says that a retry has worked. It has, once the next is overdue."""
        wait = _SHORTEST_WAIT + 1.2 * (self.last - self.complaint.since)
        return now - self.last < min(max(wait, _AFTER_A_BURST if self.times >= _BURST else 0), _LONGEST_RETRY)


class WorkSignal(Signal):
    def __init__(self, controllers: ControllerSignal, writers: Writers) -> None:
        self.controllers, self.writers = controllers, writers
        self.settings, self.clock = controllers.settings, controllers.clock
        # They keep nothing: each Event goes into `warned`.
        self.events: dict[str, Cache[None]] = {name: Cache() for name in self.settings.scope.watched_namespaces}
        # By (group, kind), as Events name a type.
        self.warned: dict[tuple[str, str], dict[Key, Warned]] = {}
        # Only while something of the type fails. One cache for each watched namespace.
        self.outcomes: dict[ResourceType, list[Cache[Outcome]]] = {}
        # Types that stand out, but have too many objects to be watched whole.
        self.too_large: set[ResourceType] = set()
        self.first_reads_pending = False
        self._overflowed = False

    def watches(self) -> Iterator[Watch]:
        return ((EVENTS, cache) for cache in self.events.values())

    def settled(self) -> bool:
        return not self.first_reads_pending

    def gaps(self) -> Iterator[Gap]:
        for type_, caches in self.outcomes.items():
            if failure := next((cache.sync.failure for cache in caches if cache.sync.failure), None):
                yield Gap.of(f"whether the reconciling of {type_} fails", failure)
        if self.too_large:
            what = f"whether the reconciling of {listing(sorted(map(str, self.too_large)))} fails"
            yield Gap(what, "too_many", f"the conditions of at most {MAX_OUTCOMES:,} objects are followed")
        if self._overflowed:
            yield Gap("further Warning Events", "too_many", f"those of {MAX_WARNED:,} objects are kept")

    def observe_event(self, event: WarningEvent) -> None:
        subject, times = event.involved_object, event.times()
        kind = subject.api_version.rpartition("/")[0], subject.kind
        if not times or kind in (("", "Pod"), ("", "Node")) or not _KUBERNETES_REPORTERS.isdisjoint(event.reporters):
            return
        if self.clock.now() - max(times) > _LONGEST_RETRY:
            return
        key, alike = (subject.namespace, subject.name), self.warned.get(kind, {})
        known = alike.get(key)
        if known is None and sum(map(len, self.warned.values())) >= MAX_WARNED:
            self._overflowed = True
            return
        complaint = Complaint.of("Warning Event", event.reason, event.message, min(times))
        new = Warned(
            complaint, event.reporters, max(times), max(event.count, event.series.count if event.series else 1)
        )
        # A controller may record another Event for each attempt, as when its message holds a request's id.
        if known and known.complaint.reason == complaint.reason and known.goes_on(min(times)):
            since, latest = min(known.complaint.since, complaint.since), max(known, new, key=lambda each: each.last)
            count = max(new.times, known.times + (new.last != known.last))
            new = latest._replace(complaint=latest.complaint._replace(since=since), times=count)
        elif known and known.last > new.last:
            return
        self.warned.setdefault(kind, alike)[key] = new

    def note_change(self, served: ServedType, key: Key) -> None:
        """An object that is written between two complaints has been mended, or will be complained of again."""
        alike = self.warned.get((served.type.group, served.kind), {})
        if key in alike and self.clock.now() - alike[key].last > _SAME_ATTEMPT and alike[key].times < _BURST:
            del alike[key]

    def warnings_on(self, served: ServedType) -> dict[Key, Warned]:
        now, alike = self.clock.now(), self.warned.get((served.type.group, served.kind), {})
        return {key: warned for key, warned in alike.items() if warned.goes_on(now)}

    def forget_old(self) -> None:
        now = self.clock.now()
        self.warned = {
            kind: current
            for kind, alike in self.warned.items()
            if (current := {key: warned for key, warned in alike.items() if warned.goes_on(now)})
        }
        self._overflowed &= sum(map(len, self.warned.values())) > 0.9 * MAX_WARNED
