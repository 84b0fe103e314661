"""The series that only the audit stream gives."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import LEASE, Metric, Sample, Section, Source
from kube_vitals.model.resources import LOCK_KINDS
from kube_vitals.subjects.audit.objects import Result
from kube_vitals.subjects.audit.state import AuditSignal

SECTION = Section("The audit stream", "Present only with an [audit input](audit.md).")

AUDIT_EVENTS = Metric("audit_events_total", "counter", ("result",), "Audit events received, by what became of them.")
AUDIT_LEASE_RENEW_DURATION = Metric(
    "audit_lease_renew_duration_seconds", "histogram", LEASE, "Time that each renewal spent in the API server."
)
AUDIT_LEASE_RENEW_FAILURES = Metric(
    "audit_lease_renew_failures_total", "counter", LEASE, "Renewals that the API server refused or did not finish."
)
AUDIT_WEBHOOK_ERRORS = Metric(
    "audit_webhook_errors_total",
    "counter",
    ("webhook", "controller", "cause"),
    "Failed webhook calls in the audit stream, by cause and by the client that was hit. "
    "The same failures as in webhook_call_errors_total: never add the two.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "audit", samples(vitals.of(AuditSignal))


def samples(audit: AuditSignal) -> Iterator[Sample]:
    for result in Result:
        yield AUDIT_EVENTS, (result.value,), audit.events[result]
    for lock, renewals in audit.lease_renewals().items():
        labels = (lock.namespace, lock.name, LOCK_KINDS[lock.type])
        yield AUDIT_LEASE_RENEW_DURATION, labels, renewals.duration
        yield AUDIT_LEASE_RENEW_FAILURES, labels, renewals.failures
    for errors in audit.webhook_errors():
        yield AUDIT_WEBHOOK_ERRORS, (errors.webhook, errors.controller, errors.cause), errors.count
