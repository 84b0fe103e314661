"""Counts the writes that the metadata watches see, and looks into those that stand out.

Nearly every event costs one count in a small table. An object is followed, and its events decoded, only once it has
been written again within a short time. Creations are decoded only where a namespace's objects grow in number.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.signal import Signal
from kube_vitals.model.cache import Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.dated import Writes
from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.resources import PODS, ResourceType
from kube_vitals.model.server_metrics import Increments, ServerMetrics
from kube_vitals.settings import Settings
from kube_vitals.subjects.controllers.writers import KUBERNETES_OWN, Writers
from kube_vitals.subjects.loads.objects import Page
from kube_vitals.subjects.writes import kinds
from kube_vitals.subjects.writes.followed import Followed, last_writer
from kube_vitals.subjects.writes.pace import Growth
from kube_vitals.subjects.writes.refusals import RefusedWrites

MAX_FOLLOWED = 300
# Those that have swapped a field or are written fast. Others do not push them out.
MAX_SUSPECTS = 200
MAX_OWNERS = 1000
_TABLE_SIZE = 1000
# (writes, within these seconds). Every pod is written several times as it starts.
_FOLLOW_AFTER, _FOLLOW_PODS_AFTER = (2, 900), (10, 10)
_GROWN_BY = 3
_DECODED_IN_A_SLOT = 10
_IDLE = 900
_RATE_WINDOW = 120
_SAMPLES_APART = (0.1, 0.4)
_OVERFLOW_SHOWS_FOR = 120


class Event(Protocol):
    def writes(self) -> Writes: ...

    def is_ignored(self) -> bool: ...


class Family(NamedTuple):
    """The objects of one type that one owner has."""

    type: ResourceType
    namespace: str
    owner: NamedOwner


class Sample(NamedTuple):
    """A write that stands for `weight` of them."""

    at: float
    type: ResourceType
    namespace: str
    manager: str
    weight: int


class _Counts:
    """By a key's hash. It starts afresh when it is full or old, which only delays what it would have shown."""

    __slots__ = ("_counts", "_seconds", "_until")

    def __init__(self, seconds: float) -> None:
        self._seconds, self._until = seconds, 0.0
        self._counts: dict[int, int] = {}

    def add(self, key: object, step: int, now: float) -> int:
        if now > self._until or len(self._counts) >= _TABLE_SIZE:
            self._counts, self._until = {}, now + self._seconds
        slot = hash(key)
        count = self._counts[slot] = max(0, self._counts.get(slot, 0) + step)
        return count

    def is_current(self, now: float) -> bool:
        return now <= self._until


class WriteSignal(Signal):
    def __init__(self, writers: Writers, settings: Settings, clock: Clock) -> None:
        self.writers, self.clock = writers, clock
        self.suspects: dict[tuple[ResourceType, Key], Followed] = {}
        self.followed: OrderedDict[tuple[ResourceType, Key], Followed] = OrderedDict()
        self.families: dict[Family, Growth] = {}
        self._per_second = kinds.WRITE_LOOP.limit(settings, "writesPerSecond")
        self.refused = RefusedWrites(self._per_second, settings.apiserver_metrics_interval or 0)
        self._repeats: dict[ResourceType, _Counts] = {}
        self._net_creations = _Counts(_IDLE)
        self._growing: set[tuple[ResourceType, str]] = set()
        self._samples: deque[Sample] = deque(maxlen=int(_RATE_WINDOW / _SAMPLES_APART[0]))
        self._unsampled, self._stride, self._sampled_at = 0, 1, 0.0
        self._started, self._overflowed_at = clock.now(), 0.0

    def observe(self, kind: str, type_: ResourceType, key: Key, event: Event) -> None:
        """Called for every event in the cluster."""
        now = self.clock.now()
        if kind == "MODIFIED":
            self._modified(type_, key, event, now)
        else:
            self._came_or_went(type_, key, event, now, created=kind == "ADDED")
        if kind != "DELETED":
            self._unsampled += 1
            if self._unsampled >= self._stride:
                self._sample(type_, key, event, now)

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        self.refused.observe(increments, self.clock.now())

    def observe_page(self, page: Page) -> None:
        for write in page.writes:
            self.refused.note_in_flight(*write)

    def note_overflow(self) -> None:
        self._overflowed_at = self.clock.now()

    def gaps(self) -> Iterator[Gap]:
        if self.clock.now() - self._overflowed_at < _OVERFLOW_SHOWS_FOR:
            yield Gap("further fights and write loops", "too_many", "more objects stand out than can be looked into")

    def forget_old(self) -> None:
        now = self.clock.now()
        self.suspects = {key: one for key, one in self.suspects.items() if _stands_out(one, now)}
        while self.followed and now - next(iter(self.followed.values())).last_written > _IDLE:
            self.followed.popitem(last=False)
        self.families = {family: growth for family, growth in self.families.items() if not growth.has_paused(now)}
        self._growing = {family[:2] for family in self.families}
        self._repeats = {type_: counts for type_, counts in self._repeats.items() if counts.is_current(now)}

    def rates(self) -> Counter[tuple[str, ResourceType, str]]:
        """Writes in the last two minutes, by (manager, type, namespace). An estimate."""
        horizon, found = self.clock.now() - _RATE_WINDOW, Counter[tuple[str, ResourceType, str]]()
        for sample in self._samples:
            if sample.at > horizon:
                found[sample.manager, sample.type, sample.namespace] += sample.weight
        return found

    @property
    def seconds_sampled(self) -> float:
        return min(_RATE_WINDOW, max(1, self.clock.now() - self._started))

    def _modified(self, type_: ResourceType, key: Key, event: Event, now: float) -> None:
        place = type_, key
        one = self.suspects.get(place)
        is_suspect = one is not None
        if one is None and (one := self.followed.pop(place, None)) is None:
            least, seconds = _FOLLOW_PODS_AFTER if type_ == PODS else _FOLLOW_AFTER
            counts = self._repeats.get(type_) or self._repeats.setdefault(type_, _Counts(seconds))
            if counts.add(key, 1, now) < least:
                return
            one = Followed(now)
        one.last_written = now
        one.pace.add(now, self._per_second)
        if one.pace.in_slot <= _DECODED_IN_A_SLOT:
            one.observe(event.writes(), now)
            one.ignored = event.is_ignored()
        if is_suspect:
            return
        if not _stands_out(one, now):
            self.followed[place] = one
            if len(self.followed) > MAX_FOLLOWED:
                self.followed.popitem(last=False)
        elif len(self.suspects) < MAX_SUSPECTS:
            self.suspects[place] = one
        else:
            self.note_overflow()

    def _came_or_went(self, type_: ResourceType, key: Key, event: Event, now: float, *, created: bool) -> None:
        if not created:
            self.suspects.pop((type_, key), None)
            self.followed.pop((type_, key), None)
        where = type_, key[0]
        if self._net_creations.add(where, 1 if created else -1, now) < _GROWN_BY and where not in self._growing:
            return
        writes = event.writes()
        creator = last_writer(writes, now)
        if writes.owner is None or (created and (creator in KUBERNETES_OWN or event.is_ignored())):
            return
        family = Family(type_, key[0], writes.owner)
        growth = self.families.get(family)
        if not created:
            if growth:
                growth.deleted += 1
        elif growth or len(self.families) < MAX_OWNERS:
            if growth is None or growth.has_paused(now):
                growth = self.families[family] = Growth(now)
                self._growing.add(where)
            growth.created, growth.last, growth.creator = growth.created + 1, now, creator or growth.creator
        else:
            self.note_overflow()

    def _sample(self, type_: ResourceType, key: Key, event: Event, now: float) -> None:
        if manager := last_writer(event.writes(), now):
            self._samples.append(Sample(now, type_, key[0], manager, self._unsampled))
        apart, self._sampled_at, self._unsampled = now - self._sampled_at, now, 0
        if apart < _SAMPLES_APART[0]:
            # Never even, so that two writers who take turns are both met.
            self._stride += 2
        elif apart > _SAMPLES_APART[1]:
            self._stride = self._stride // 2 | 1


def _stands_out(one: Followed, now: float) -> bool:
    is_fast = one.pace.is_warm and now - one.last_written < 10
    return is_fast or bool(one.pace.looping_since(now)) or one.has_swapped(now, 1)
