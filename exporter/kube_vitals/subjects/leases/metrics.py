"""The series on leader locks."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import LEASE, Metric, Sample, Section, Source, marked
from kube_vitals.model.resources import LOCK_KINDS
from kube_vitals.subjects.leases import kinds
from kube_vitals.subjects.leases.lock import Lock
from kube_vitals.subjects.leases.state import LeaseSignal, State

SECTION = Section("Leases", "`lock` is `lease`, `configmap` or `endpoints`.")

LEASE_RENEW_LATENCY = Metric(
    "lease_renew_latency_seconds",
    "histogram",
    LEASE,
    "Estimated time that a renewal took: the interval between two renewals of one holder, less its usual cadence. "
    "For a holder that renews at a fixed rate, how much later than usual its write arrived.",
)
LEASE_RENEW_AGE = Metric("lease_renew_age_seconds", "gauge", LEASE, "Time since the lock's record last changed.")
LEASE_DURATION = Metric("lease_duration_seconds", "gauge", LEASE, "The duration in the lock's record.")
LEASE_REQUIRED = Metric("lease_required", "gauge", LEASE, "1 if the lock matches --lease.required, else 0.")
LEASE_STATE = Metric(
    "lease_state",
    "gauge",
    (*LEASE, "state"),
    "1 for the current one of held, expired, released, abandoned, missing and unknown; 0 for the others.",
)
LEASE_HOLDER_CHANGES = Metric(
    "lease_holder_changes_total",
    "counter",
    (*LEASE, "cause"),
    "Acquisitions. Causes: restart (by a host that held it before), "
    "handover (by a new host, after a release), takeover (by a new host, without one).",
)
LEASE_INFO = Metric("lease_info", "gauge", (*LEASE, "holder"), "1, with the identity in the lock's record.")


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "leases", samples(vitals)


def samples(vitals: Vitals) -> Iterator[Sample]:
    slow_share = kinds.LEASE_SLOW.limit(vitals.settings, "durationShare")
    for ref, state, required, lock in sorted(vitals.of(LeaseSignal).verdicts(), key=lambda v: (not v.required, v.ref)):
        plain = (ref.namespace, ref.name, LOCK_KINDS[ref.type])
        unheld = required or state not in (State.HELD, State.ABANDONED, State.RELEASED)
        slowing = lock is not None and _is_slowing(lock, slow_share)
        labels = marked(plain, unheld or slowing)
        yield LEASE_REQUIRED, labels, required
        yield from (
            (LEASE_STATE, marked((*plain, each), each is state and (unheld or slowing)), each is state)
            for each in State
        )
        if lock is None:
            continue
        yield LEASE_RENEW_LATENCY, marked(plain, slowing or required), lock.latency
        for cause, count in lock.holder_changes.items():
            yield LEASE_HOLDER_CHANGES, marked((*plain, cause), count and cause == "restart"), count
        if not lock.deleted_at:
            yield LEASE_RENEW_AGE, labels, lock.age
            yield LEASE_DURATION, labels, lock.record.duration
            yield LEASE_INFO, marked((*plain, lock.record.holder), unheld or slowing), 1


def _is_slowing(lock: Lock, slow_share: float) -> bool:
    """From half the alert's limit, so that the series is there before the alert needs it."""
    return lock.slowest_recently > lock.record.duration * slow_share / 2
