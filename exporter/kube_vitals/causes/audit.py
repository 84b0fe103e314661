"""What the audit stream adds to findings on locks and webhooks."""

from collections.abc import Iterator

from kube_vitals.engine.detection import Remark, Survey
from kube_vitals.model import text
from kube_vitals.model.grouping import grouped
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.leases.findings import Locks
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.calls import RECENT

_CLIENTS = {"_users": "people", "_nodes": "kubelets", "_other": "other clients"}


def audited_renewals(survey: Survey) -> Iterator[Remark]:
    renewals = survey.of(AuditSignal).lease_renewals()
    for detection in survey.detected(Locks):
        lock = detection.about.verdicts[0].lock
        audited = renewals.get(lock.ref) if lock and not lock.deleted_at else None
        if audited and audited.recent_mean is not None:
            mean = text.duration(audited.recent_mean)
            yield Remark(detection, f"the audit stream shows {mean} a renewal inside the API server")
        if audited and audited.last_failure:
            yield Remark(detection, f"the last failed renewal: {text.quoted(audited.last_failure)}")


def audited_calls(survey: Survey) -> Iterator[Remark]:
    recent = (entry for entry in survey.of(AuditSignal).webhook_errors() if survey.now - entry.last_seen < RECENT)
    by_webhook = grouped((entry.webhook, entry) for entry in recent)
    for detection in survey.detected(WebhookAssessment):
        hits = by_webhook.get(detection.about.verdict.webhook.id.name, [])
        for entry in sorted(hits, key=lambda entry: (-entry.count, entry.controller, entry.cause))[:3]:
            failures, client = text.count(entry.count, "failure"), _CLIENTS.get(entry.controller, entry.controller)
            yield Remark(detection, f"audit stream: {failures} so far by {entry.cause}, hitting {client}")


LINKERS = (audited_renewals, audited_calls)
