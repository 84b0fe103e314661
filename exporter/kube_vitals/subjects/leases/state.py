"""All leader locks, and the state of each.

A lock that the user requires is never abandoned. The two defaults are treated more gently: one that never existed makes
no series, and one that was already past --lease.abandoned-after when first seen is abandoned. Age decides only for a
lock with no workload behind it; otherwise it is abandoned when that workload no longer wants it.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from fnmatch import translate
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model import text
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import LockRecord, Marked
from kube_vitals.model.resources import LEASES, LOCK_KINDS, ObjectRef, ResourceType
from kube_vitals.settings import Settings
from kube_vitals.subjects.leases.lock import Claimants, Lock

DEFAULT_REQUIRED = ("kube-system/kube-controller-manager", "kube-system/kube-scheduler")
# A direct read gets this long to settle an overdue lock, which meanwhile stays held.
READ_WITHIN = 4.0
_RETRY_READ_AFTER = 3.0
_REREAD_AFTER = 10.0


class State(StrEnum):
    HELD = "held"
    EXPIRED = "expired"
    RELEASED = "released"
    ABANDONED = "abandoned"
    MISSING = "missing"
    UNKNOWN = "unknown"


class LeaseVerdict(NamedTuple):
    ref: ObjectRef
    state: State
    required: bool
    # None for a required lease that was never seen.
    lock: Lock | None


class Feed:
    """Follows one informer's cache: one type of lock, in one namespace or ("") in all."""

    def __init__(self, signal: "LeaseSignal", type_: ResourceType, namespace: str) -> None:
        self.cache: Cache[Marked] = Cache()
        self._signal = signal
        self._type = type_
        self._namespace = namespace

    def listed(self) -> None:
        known = {(ref.namespace, ref.name) for ref in self._signal.locks if ref.type == self._type}
        for key in known | {key for key, item in self.cache.items.items() if item.lock}:
            if self._namespace in ("", key[0]):
                self._signal.observe(self._type.ref(*key), self._record(key), listed=True)

    def changed(self, key: Key) -> None:
        self._signal.observe(self._type.ref(*key), self._record(key), listed=False)

    def _record(self, key: Key) -> LockRecord | None:
        item = self.cache.items.get(key)
        return item.lock if item else None


class _Placement(NamedTuple):
    """What follows from a lock's name alone. Verdicts are read often, so this is worked out once."""

    cache: Cache[Marked]
    legacy: bool
    named_as_required: bool
    # The locks of the same name that it yields to, the Lease first. Of two legacy locks, only the second yields.
    rivals: tuple[ObjectRef, ...]


class LeaseSignal(Signal):
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.locks: dict[ObjectRef, Lock] = {}
        self.claimants = Claimants()
        self._placements: dict[ObjectRef, _Placement] = {}
        self.feeds = {
            (type_, namespace): Feed(self, type_, namespace)
            for type_ in LOCK_KINDS
            for namespace in settings.scope.watched_namespaces
        }
        self._clock = clock
        self._abandoned_after = settings.abandoned_after
        self._by_default = not settings.required_leases
        self._is_required = re.compile("|".join(map(translate, settings.required_leases or DEFAULT_REQUIRED))).match
        self._literal = {name for name in settings.required_leases if not set(name) & set("*?[")}

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        return {"leases": self.is_up()}

    def watches(self) -> Iterator[Watch]:
        return ((type_, feed.cache) for (type_, _), feed in self.feeds.items())

    def gaps(self) -> Iterator[Gap]:
        for ref in sorted(self._unknown()):
            yield Gap(str(ref), "unknown", "whether it has a leader cannot be confirmed")
        unjudged = (lock for lock in self.locks.values() if lock.has_unknown_duration and not self._required_of(lock))
        if names := sorted(str(lock.ref) for lock in unjudged):
            yield Gap(listing(names), "unknown", "a leader lock whose record gives no readable duration is not judged")

    def checked(self) -> str:
        return text.count(sum(1 for _ in self.verdicts()), "leader lock")

    def feed_key(self, ref: ObjectRef) -> tuple[ResourceType, str]:
        return ref.type, "" if (ref.type, "") in self.feeds else ref.namespace

    def observe(self, ref: ObjectRef, record: LockRecord | None, *, listed: bool) -> None:
        lock = self.locks.get(ref)
        if record is None or record.ignored:
            if lock and record is None and self._required_of(lock):
                lock.deleted_at = lock.deleted_at or self._clock.now()
            elif lock:
                self._forget(ref)
            return
        name = f"{ref.namespace}/{ref.name}"
        is_lock = record.elected or name in self._literal or (name in DEFAULT_REQUIRED and bool(record.holder))
        if lock and not is_lock and record.holder and not lock.record.holder:
            self._forget(ref)  # a free mutex looks like a released lock, until it is taken
            return
        if lock is None:
            if not is_lock:
                return
            lock = self.locks[ref] = Lock(ref, record, self._clock, lambda *pod: self.claimants.is_gone(*pod))
            self._placements[ref] = self._placement(ref)
        if listed:
            lock.listed(record)
        else:
            lock.watched(record)

    def is_up(self) -> bool:
        # Without rights on the legacy lock types they are not covered, which is no outage.
        feeds_up = all(
            feed.cache.synced or (type_ != LEASES and feed.cache.forbidden) for (type_, _), feed in self.feeds.items()
        )
        complete = not any(feed.cache.overflowed for feed in self.feeds.values())
        return feeds_up and complete and not any(self._unknown())

    def verdicts(self, *, with_ignored: bool = False) -> Iterator[LeaseVerdict]:
        """Those of an ignored workload are left out, unless they are required."""
        for lock in self.locks.values():
            verdict = self._verdict(lock)
            if verdict and (with_ignored or verdict.required or not self.claimants.ignores(lock.ref)):
                yield verdict
        for name in sorted(self._literal):
            namespace, _, lease = name.partition("/")
            refs = [type_.ref(namespace, lease) for type_ in LOCK_KINDS]
            caches = [self._cache(ref) for ref in refs]
            # One that is there but has no Lock is annotated to be ignored.
            if not any(ref in self.locks for ref in refs) and not any((namespace, lease) in c.items for c in caches):
                looked = caches[0].synced and all(cache.synced or cache.forbidden for cache in caches)
                yield LeaseVerdict(refs[0], State.MISSING if looked else State.UNKNOWN, True, None)

    def is_leader_lock(self, ref: ObjectRef) -> bool | None:
        """None where the watches cannot tell: they are down, or have not met such a Lease."""
        if ref in self.locks:
            return self._verdict(self.locks[ref]) is not None
        if self.feed_key(ref) not in self.feeds:
            return False
        cache = self._cache(ref)
        return False if cache.synced and (ref.type != LEASES or (ref.namespace, ref.name) in cache.items) else None

    def due_for_reading(self) -> list[Lock]:
        """Locks whose verdict rests on the watch having been silent, which only a direct read can vouch for."""
        suspects = [
            lock
            for lock in self.locks.values()
            if lock.overdue
            and (verdict := self._verdict(lock))
            and self._cache(verdict.ref).synced
            and verdict.state is not State.ABANDONED
            and (verdict.required or verdict.state is not State.RELEASED)
        ]
        now = self._clock.monotonic()
        # However many leftovers there are, rereading them takes one request in four seconds.
        reread_after = max(_REREAD_AFTER, 4 * len(suspects))

        def due(lock: Lock) -> bool:
            if lock.read_failed:
                return now - lock.read_at > _RETRY_READ_AFTER
            wait = _REREAD_AFTER if self._required_of(lock) else reread_after
            return not lock.confirmed or now - lock.read_at > wait

        return [lock for lock in suspects if due(lock)]

    def _verdict(self, lock: Lock) -> LeaseVerdict | None:
        cache, legacy, named_as_required, _ = self._placements[lock.ref]
        rival = self._rival(lock)
        if rival and (lock.deleted_at or (legacy and _twins(lock, rival))):
            return None
        if legacy and cache.forbidden:
            return None
        required = named_as_required and self._required_of(lock)
        if lock.has_unknown_duration and not lock.deleted_at:
            return LeaseVerdict(lock.ref, State.UNKNOWN, True, lock) if required else None
        return LeaseVerdict(lock.ref, self._state(lock, cache.synced, required, rival), required, lock)

    def _state(self, lock: Lock, watching: bool, required: bool, rival: Lock | None) -> State:
        holder = lock.record.holder
        if holder and not lock.overdue and not lock.deleted_at:
            return State.HELD
        if not watching:
            return State.UNKNOWN
        if lock.deleted_at:
            return State.MISSING
        wanted = self.claimants.wants(lock) if holder else None
        if required:
            if self._by_default and not wanted and (lock.age_at_first_sight or 0) > self._abandoned_after:
                return State.ABANDONED
        elif holder:
            left = lock.age > self._abandoned_after if wanted is None else not wanted
            if left or (rival and _outlived(lock, rival)):
                return State.ABANDONED
        if not holder:
            return State.RELEASED
        if lock.confirmed:
            return State.EXPIRED
        return State.UNKNOWN if lock.read_failed or lock.age > lock.record.duration + READ_WITHIN else State.HELD

    def _rival(self, lock: Lock) -> Lock | None:
        for ref in self._placements[lock.ref].rivals:
            if (other := self.locks.get(ref)) and not other.deleted_at:
                return other
        return None

    def _required_of(self, lock: Lock) -> bool:
        placement = self._placements[lock.ref]
        return placement.named_as_required and not (placement.legacy and self._rival(lock))

    def _unknown(self) -> Iterator[ObjectRef]:
        return (verdict.ref for verdict in self.verdicts() if verdict.state is State.UNKNOWN)

    def _placement(self, ref: ObjectRef) -> _Placement:
        types = list(LOCK_KINDS)
        rivals = types[1:] if ref.type == LEASES else types[: types.index(ref.type)]
        required = bool(self._is_required(f"{ref.namespace}/{ref.name}"))
        return _Placement(
            self._cache(ref), ref.type != LEASES, required, tuple(type_.ref(*ref[2:]) for type_ in rivals)
        )

    def _forget(self, ref: ObjectRef) -> None:
        del self.locks[ref], self._placements[ref]

    def _cache(self, ref: ObjectRef) -> Cache[Marked]:
        return self.feeds[self.feed_key(ref)].cache


def _twins(lock: Lock, other: Lock) -> bool:
    """Whether one process writes both, as the locks do that migrate from a legacy type to Leases."""
    together = abs(lock.age - other.age) <= max(lock.record.duration, 2)
    # An acquisition writes the legacy lock a moment before the other.
    just_acquired = lock.record.acquired == lock.record.renewed and lock.age < 1
    return just_acquired or (together and lock.record.holder == other.record.holder)


def _outlived(lock: Lock, rival: Lock) -> bool:
    """Whether the controller has moved on to the other type of lock, and left this one behind."""
    succeeded = bool(rival.record.holder) and not rival.overdue and rival.record.holder != lock.record.holder
    return succeeded or lock.age - rival.age > max(lock.record.duration, 2)
