"""Workloads that cannot create pods, from their FailedCreate Events.

Controllers back off to a try in many minutes, so the error rate fades while the outage goes on; the Events stay.
They are the same failures that the API server counts, and are never added to its counters.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.model.events import Event
from kube_vitals.model.resources import DNS_LABEL, ObjectRef, ResourceType
from kube_vitals.model.sync import Failure
from kube_vitals.model.text import shortened

FAILED_CALL = re.compile(r'failed (?:calling|to call) (?:admission )?webhook "([^"]+)"')
# When a whole request runs out of time, the error names no webhook.
_TIMED_OUT = re.compile(
    r"request did not complete within|in the time allotted|failed to complete \w+ in|deadline exceeded"
)
# An ordinary denial has the same beginning, and then the policy's own message.
_POLICY_ERROR = re.compile(
    r"(?P<kind>ValidatingAdmissionPolicy|policy) '(?P<policy>[^']+)'"
    r"(?: with binding '(?P<binding>[^']+)')? denied request: "
    r"(?P<detail>failed to configure (?:policy|binding): .*|expression '.*' resulted in error.*|compilation error.*"
    r"|validation failed due to running out of cost budget.*)",
    re.DOTALL,
)
_POLICY_REASONS = {
    "failed to configure binding: no params found": "param_missing",
    "failed to configure policy: failed to find resource": "param_type_missing",
    "failed to configure": "misconfigured",
    "": "rule_errors",
}
_BUILT_IN = {
    ("v1", "ReplicationController"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
}
# A controller retries at least this often, so an older Event that nothing vouches for is stale.
LONGEST_BACKOFF = 20 * 60


class PolicyError(NamedTuple):
    """An admission policy that could not be evaluated. Empty for any other failure."""

    phase: str = ""
    policy: str = ""
    binding: str = ""
    reason: str = ""
    detail: str = ""

    @classmethod
    def named_in(cls, message: str) -> "PolicyError":
        if not (found := _POLICY_ERROR.search(message[:8000])):
            return cls()
        reason = next(reason for start, reason in _POLICY_REASONS.items() if found["detail"].startswith(start))
        phase = "mutating" if found["kind"] == "policy" else "validating"
        return cls(
            phase, found["policy"], found["binding"] or "", reason, shortened(" ".join(found["detail"].split()), 200)
        )


class FailedCreate(NamedTuple):
    workload: ObjectRef
    # Whether the exporter knows how to tell if such a workload lacks pods.
    readable: bool
    # Empty if it failed for another cause.
    webhook: str
    first: float
    last: float
    message: str
    policy: PolicyError = PolicyError()
    # Whether its pods exist, and it is their binding to a node that fails.
    scheduling: bool = False
    timed_out: bool = False

    @classmethod
    def of(cls, event: Event) -> "FailedCreate | None":
        subject = event.involved_object
        stamps = event.times()
        if not stamps:
            return None
        type_ = ResourceType(subject.api_version.rpartition("/")[0], subject.kind.lower() + "s")
        named, policy = FAILED_CALL.search(event.message), PolicyError.named_in(event.message)
        timed_out = not (named or policy.reason) and bool(_TIMED_OUT.search(event.message))
        return cls(
            type_.ref(subject.namespace, subject.name),
            (subject.api_version, subject.kind) in _BUILT_IN and bool(DNS_LABEL.fullmatch(subject.namespace)),
            named[1] if named else "",
            min(stamps),
            max(stamps),
            shortened(event.message) if named or policy.reason or timed_out else "",
            policy,
            timed_out=timed_out,
        )


class Workloads:
    def __init__(self, namespaces: Iterable[str], clock: Clock) -> None:
        self.events: dict[str, Cache[FailedCreate]] = {namespace: Cache() for namespace in namespaces}
        self._clock = clock
        # No FailedCreate Event tells of these. The controllers signal finds them.
        self.unscheduled: list[FailedCreate] = []
        # Workload -> (the failure that it was read for, whether it still lacked pods or why that is not known).
        self._reads: dict[ObjectRef, tuple[FailedCreate, bool | Failure]] = {}
        self._deployments: dict[ObjectRef, str] = {}

    def suspects(self) -> list[FailedCreate]:
        """The last failure of each workload, if admission may have caused it and no read shows it to be over."""
        return [
            f
            for f in self._latest().values()
            if (f.webhook or f.policy.reason or f.timed_out) and self._reads.get(f.workload) != (f, False)
        ]

    def blocked(self) -> list[FailedCreate]:
        now = self._clock.now()
        return self.unscheduled + [
            f for f in self.suspects() if now - f.last < LONGEST_BACKOFF or self._reads.get(f.workload) == (f, True)
        ]

    def unread(self) -> dict[ObjectRef, Failure]:
        return {ref: outcome for ref, (_, outcome) in self._reads.items() if isinstance(outcome, Failure)}

    def note_read(self, failure: FailedCreate, *, lacks_pods: bool, deployment: str = "") -> None:
        self._reads[failure.workload] = failure, lacks_pods
        self._deployments[failure.workload] = deployment

    def known_as(self, workload: ObjectRef) -> ObjectRef:
        """People know a ReplicaSet by its Deployment."""
        name = self._deployments.get(workload)
        return ResourceType("apps", "deployments").ref(workload.namespace, name) if name else workload

    def note_failed_read(self, failure: FailedCreate, why: Failure) -> None:
        """What an earlier read showed no longer stands, so the Event's age decides."""
        self._reads[failure.workload] = failure, why

    def forget_old_reads(self) -> None:
        latest = self._latest()
        self._reads = {ref: read for ref, read in self._reads.items() if latest.get(ref) == read[0]}
        self._deployments = {ref: name for ref, name in self._deployments.items() if ref in latest}

    def _latest(self) -> dict[ObjectRef, FailedCreate]:
        latest: dict[ObjectRef, FailedCreate] = {}
        for cache in self.events.values():
            for failure in cache.items.values() if cache.synced else ():
                known = latest.get(failure.workload)
                if known is None or (failure.last, failure) > (known.last, known):
                    latest[failure.workload] = failure
        return latest
