"""The history of one leader lock. It is judged by the changes that were seen, never by its holder's clock.

Only a lock that is first seen takes its age from the record: the API server's time less the newest managedFields time,
or renewTime if that is later but not in the future.
"""

from collections import deque
from collections.abc import Callable
from typing import Literal

from kube_vitals.model.clock import Clock
from kube_vitals.model.histogram import Histogram
from kube_vitals.model.records import LockRecord
from kube_vitals.model.resources import LEASES, ObjectRef
from kube_vitals.subjects.leases.cadence import Cadence
from kube_vitals.subjects.leases.write_delay import Renewal

LATENCY_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 30)
RECENT = 300
Cause = Literal["restart", "handover", "takeover"]


def host_of(holder: str) -> str:
    """Identities are usually host_uuid, and a host name has no underscore."""
    return holder.partition("_")[0] or holder


def _last_write(record: LockRecord, now: float) -> float:
    """Before Kubernetes 1.25, a renewal does not move the API server's time of the write."""
    if record.written and record.renewed and record.written < record.renewed <= now + record.duration:
        return record.renewed
    return record.written or record.renewed or now


class Claimants:
    """What is known of the workloads behind the locks: nothing, unless the controllers signal replaces this."""

    def wants(self, lock: "Lock") -> bool | None:
        """Whether a workload still needs a lock that has run out. None if that is not known."""
        return None

    def used_briefly(self, lock: "Lock") -> bool:
        """Whether it was taken for one step of a pod's start, and never meant to be kept."""
        return False

    def ignores(self, ref: ObjectRef) -> bool:
        return False

    def is_gone(self, ref: ObjectRef, pod_uid: str) -> bool:
        return False


class Lock:
    def __init__(
        self, ref: ObjectRef, record: LockRecord, clock: Clock, is_gone: Callable[[ObjectRef, str], bool]
    ) -> None:
        """`is_gone` tells, by its uid, whether a pod that held the lock has been deleted."""
        self.ref = ref
        self.record = record
        self.latency = Histogram(LATENCY_BUCKETS)
        self.holder_changes: dict[Cause, int] = {"restart": 0, "handover": 0, "takeover": 0}
        # Unix times.
        self.restarts: deque[float] = deque(maxlen=100)
        self.deleted_at: float | None = None
        # The outcome of the last direct read since the record changed, and its monotonic time.
        self.confirmed = False
        self.read_failed = False
        self.read_at = clock.monotonic()
        # Host -> the uid of the pod that held the lock under that name. The controllers signal fills this in.
        self.pods: dict[str, str] = {}
        self._is_gone = is_gone
        self._clock = clock
        self._samples: deque[tuple[float, float]] = deque(maxlen=150)
        self._hosts: deque[str] = deque([host_of(record.holder)] if record.holder else [], maxlen=16)
        self._cadence = self._new_cadence()
        self.age_at_first_sight: float | None = max(0, clock.now() - _last_write(record, clock.now()))
        self._changed_at = clock.monotonic() - self.age_at_first_sight

    @property
    def age(self) -> float:
        return self._clock.monotonic() - self._changed_at

    @property
    def has_unknown_duration(self) -> bool:
        """Nothing then says when the holder's time is up, so the lock cannot be judged."""
        return bool(self.record.holder) and not self.record.duration

    @property
    def overdue(self) -> bool:
        return self.age > self.record.duration and not self.has_unknown_duration

    @property
    def cadence(self) -> float | None:
        return self._cadence.usual

    @property
    def slowest_recently(self) -> float:
        """The largest recent latency."""
        horizon = self._clock.now() - RECENT
        return max((latency for time, latency in self._samples if time > horizon), default=0)

    def recent_latencies(self) -> list[tuple[float, float]]:
        """(Unix time, latency), oldest first."""
        horizon = self._clock.now() - RECENT
        return [sample for sample in self._samples if sample[0] > horizon]

    def listed(self, record: LockRecord) -> None:
        """`record` came in a list, so earlier changes may have been missed."""
        self._cadence.interrupt()
        self._update(record, unbroken=False)
        # A list is as good as a direct read.
        self.note_read(confirmed=self.overdue)

    def watched(self, record: LockRecord) -> None:
        self._update(record, unbroken=True)

    def note_read(self, *, confirmed: bool, failed: bool = False) -> None:
        self.confirmed, self.read_failed, self.read_at = confirmed, failed, self._clock.monotonic()

    def _update(self, record: LockRecord, *, unbroken: bool) -> None:
        previous, self.record = self.record, record
        recreated, self.deleted_at = self.deleted_at is not None, None
        if record.same_renewal(previous) and not recreated:
            return
        if cause := self._acquisition(previous, unbroken):
            # A StatefulSet's new pod has the name of the one that it replaces.
            if (uid := self.pods.pop(host_of(record.holder), None)) and self._is_gone(self.ref, uid):
                cause = "takeover" if previous.holder else "handover"
            self.pods = {host: uid for host, uid in self.pods.items() if host in self._hosts}
            self.holder_changes[cause] += 1
            if cause == "restart":
                self.restarts.append(self._clock.now())
            if host_of(record.holder) not in self._hosts:
                self._hosts.append(host_of(record.holder))
        if cause or record.duration != previous.duration:
            self._cadence = self._new_cadence()
        elif record.acquired != previous.acquired or not unbroken or recreated:
            self._cadence.interrupt()
        # The first renewal follows the acquisition at once, so that interval is no cadence.
        if record.holder and record.renewed and record.renewed != record.acquired and unbroken:
            latency = self._cadence.renewed(
                Renewal(record.renewed, self._clock.monotonic(), self._clock.now() - record.renewed, record.written)
            )
            if latency is not None:
                self.latency.observe(latency)
                self._samples.append((self._clock.now(), latency))
        self._changed_at, self.age_at_first_sight = self._clock.monotonic(), None
        self.note_read(confirmed=False)

    def _acquisition(self, previous: LockRecord, unbroken: bool) -> Cause | None:
        record = self.record
        if not record.holder:
            return None
        if record.holder != previous.holder:
            return "restart" if host_of(record.holder) in self._hosts else "takeover" if previous.holder else "handover"
        # Both clocks must show the gap: this one alone means that the exporter was held up, the holder's alone a step.
        stamped_gap = (record.renewed or 0) - (previous.renewed or 0)
        seen_gap = self.age > previous.duration > 0 and (unbroken or self.confirmed)
        return "restart" if seen_gap and stamped_gap > previous.duration else None

    def _new_cadence(self) -> Cadence:
        record, legacy = self.record, self.ref.type != LEASES
        # client-go's legacy records have whole seconds; those of the Java and Python electors are finer.
        whole_seconds = legacy and not (record.renewed or 0) % 1
        return Cadence(record.duration, legacy=legacy, whole_seconds=whole_seconds, fixed_rate=record.fixed_rate)
