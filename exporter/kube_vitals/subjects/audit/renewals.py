"""Times the writes to leader locks, as the API server saw them."""

import re
from collections import Counter
from collections.abc import Callable
from copy import copy
from typing import Self

from kube_vitals.model.histogram import Histogram
from kube_vitals.model.resources import LEASES, ObjectRef
from kube_vitals.subjects.audit.facts import LockWrite

MAX_LOCKS = 2_000
_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 30)
_RECENT_SECONDS = 300
_SLOT_SECONDS = 30
_KEPT_SECONDS = 3600
# Without the lease watches, a lock is known by its writer's user agent, or by a run of closely spaced writes.
_RUN_OF_WRITES = 3
_LONGEST_PAUSE = 60
_LEGACY_LOCK_NAME = re.compile(r"leader|election|(^|[-.])lock($|[-.])")

# What the lease watches say of an object: None if they cannot tell.
LockOracle = Callable[[ObjectRef], bool | None]


def judged(oracle: LockOracle | None, lock: ObjectRef, guess: bool) -> bool:
    known = oracle(lock) if oracle else None
    return guess if known is None else known


class Renewals:
    """The writes to one lock. `recent_mean` and `last_failure` cover the last five minutes."""

    def __init__(self) -> None:
        self.duration = Histogram(_BUCKETS)
        self.failures = 0
        self.slowest: LockWrite | None = None
        self.newest_failure: LockWrite | None = None
        self.last_write = 0.0
        self.looks_like_a_lock = False
        self._run = 0
        self._now = 0.0
        # Slot number -> (writes, their seconds). Slots keep this small however often the lock is written.
        self._slots: dict[int, tuple[int, float]] = {}

    @property
    def recent_mean(self) -> float | None:
        writes = sum(count for count, _ in self._slots.values())
        return sum(seconds for _, seconds in self._slots.values()) / writes if writes else None

    @property
    def last_failure(self) -> str:
        failed = self.newest_failure
        return failed.failure if failed and self._now - failed.at <= _RECENT_SECONDS else ""

    def add(self, write: LockWrite) -> None:
        self.duration.observe(write.seconds)
        if not self.slowest or write.seconds > self.slowest.seconds:
            self.slowest = write
        if write.failure:
            self.failures += 1
            if not self.newest_failure or write.at > self.newest_failure.at:
                self.newest_failure = write
        self._run = self._run + 1 if write.at - self.last_write <= _LONGEST_PAUSE else 1
        self.looks_like_a_lock |= write.by_elector or self._run >= _RUN_OF_WRITES
        self.last_write = max(self.last_write, write.at)
        slot = int(write.at // _SLOT_SECONDS)
        count, seconds = self._slots.get(slot, (0, 0.0))
        self._slots[slot] = (count + 1, seconds + write.seconds)
        if not count:
            self._advance(self.last_write)

    def as_of(self, now: float) -> Self:
        """A view whose recent figures end at `now`."""
        view = copy(self)
        view._advance(now)
        return view

    def _advance(self, now: float) -> None:
        self._now = now
        oldest = (now - _RECENT_SECONDS) // _SLOT_SECONDS
        self._slots = {slot: totals for slot, totals in self._slots.items() if slot >= oldest}


class LockTable:
    def __init__(self, refusals: Counter[str]) -> None:
        self._refusals = refusals
        self._locks: dict[ObjectRef, Renewals] = {}

    def add(self, write: LockWrite) -> None:
        if write.lock not in self._locks:
            if len(self._locks) >= MAX_LOCKS and not self._make_room():
                self._refusals["audit_locks"] += 1
                return
            self._locks[write.lock] = Renewals()
        self._locks[write.lock].add(write)

    def leader_locks(self, now: float, is_lock: LockOracle | None) -> dict[ObjectRef, Renewals]:
        return {
            lock: renewals.as_of(now)
            for lock, renewals in self._locks.items()
            if judged(is_lock, lock, renewals.looks_like_a_lock)
        }

    def forget_old(self, now: float) -> None:
        self._locks = {lock: kept for lock, kept in self._locks.items() if now - kept.last_write < _KEPT_SECONDS}

    def _make_room(self) -> bool:
        """Drop the oldest entry if it was only a passing write; else send it to the back, so the next is tried."""
        lock = next(iter(self._locks))
        renewals = self._locks.pop(lock)
        if renewals.looks_like_a_lock:
            self._locks[lock] = renewals
        return not renewals.looks_like_a_lock


def may_be_a_lock(write: LockWrite) -> bool:
    """For use where no lease watch can tell. Many ordinary ConfigMaps and Endpoints are rewritten every few seconds."""
    return write.lock.type == LEASES or write.by_elector or bool(_LEGACY_LOCK_NAME.search(write.lock.name))
