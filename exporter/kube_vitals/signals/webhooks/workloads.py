"""Workloads that cannot create pods, from their FailedCreate Events.

Controllers back off to a try in many minutes, so the error rate fades while the outage goes on; the Events stay.
They are the same failures that the API server counts, and are never added to its counters.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.model.resources import DNS_LABEL, ObjectRef, ResourceType
from kube_vitals.model.sync import Failure
from kube_vitals.model.text import shortened
from kube_vitals.model.webhook_objects import Event

FAILED_CALL = re.compile(r'failed (?:calling|to call) (?:admission )?webhook "([^"]+)"')
_BUILT_IN = {
    ("v1", "ReplicationController"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
}
# A controller retries at least this often, so an older Event that nothing vouches for is stale.
_LONGEST_BACKOFF = 20 * 60


class FailedCreate(NamedTuple):
    workload: ObjectRef
    # Whether the exporter knows how to tell if such a workload lacks pods.
    readable: bool
    # Empty if it failed for another cause.
    webhook: str
    first: float
    last: float
    message: str

    @classmethod
    def of(cls, event: Event) -> "FailedCreate | None":
        subject = event.involved_object
        times = [
            event.first_timestamp,
            event.last_timestamp,
            event.event_time,
            event.series and event.series.last_observed_time,
        ]
        stamps = [time.timestamp() for time in times if time]
        if not stamps:
            return None
        type_ = ResourceType(subject.api_version.rpartition("/")[0], subject.kind.lower() + "s")
        named = FAILED_CALL.search(event.message)
        return cls(
            type_.ref(subject.namespace, subject.name),
            (subject.api_version, subject.kind) in _BUILT_IN and bool(DNS_LABEL.fullmatch(subject.namespace)),
            named[1] if named else "",
            min(stamps),
            max(stamps),
            shortened(event.message) if named else "",
        )


class Workloads:
    def __init__(self, namespaces: Iterable[str], clock: Clock) -> None:
        self.events: dict[str, Cache[FailedCreate]] = {namespace: Cache() for namespace in namespaces}
        self._clock = clock
        # Workload -> (the failure that it was read for, whether it still lacked pods or why that is not known).
        self._reads: dict[ObjectRef, tuple[FailedCreate, bool | Failure]] = {}

    def suspects(self) -> list[FailedCreate]:
        """The last failure of each workload, where a webhook caused it and no read has shown it to be over."""
        return [f for f in self._latest().values() if f.webhook and self._reads.get(f.workload) != (f, False)]

    def blocked(self) -> list[FailedCreate]:
        now = self._clock.now()
        return [
            f for f in self.suspects() if now - f.last < _LONGEST_BACKOFF or self._reads.get(f.workload) == (f, True)
        ]

    def unread(self) -> dict[ObjectRef, Failure]:
        return {ref: outcome for ref, (_, outcome) in self._reads.items() if isinstance(outcome, Failure)}

    def note_read(self, failure: FailedCreate, *, lacks_pods: bool) -> None:
        self._reads[failure.workload] = failure, lacks_pods

    def note_failed_read(self, failure: FailedCreate, why: Failure) -> None:
        """What an earlier read showed no longer stands, so the Event's age decides."""
        self._reads[failure.workload] = failure, why

    def forget_old_reads(self) -> None:
        latest = self._latest()
        self._reads = {ref: read for ref, read in self._reads.items() if latest.get(ref) == read[0]}

    def _latest(self) -> dict[ObjectRef, FailedCreate]:
        latest: dict[ObjectRef, FailedCreate] = {}
        for cache in self.events.values():
            for failure in cache.items.values() if cache.synced else ():
                known = latest.get(failure.workload)
                if known is None or (failure.last, failure) > (known.last, known):
                    latest[failure.workload] = failure
        return latest
