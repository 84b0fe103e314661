"""The series from which the mixin raises its alerts."""

from collections.abc import Iterator

from kube_vitals.assembly import ALERTS, THRESHOLDS
from kube_vitals.engine.findings import AlertSubject, AlertText, Report
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import Metric, Sample, Section, dropped
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.workloads import WorkloadId
from kube_vitals.subjects.leases.state import LeaseSignal
from kube_vitals.subjects.webhooks.state import WebhookSignal

SECTION = Section(
    "Alerts",
    "The mixin's rules read these. `alert` is the alert's name without `KubeVitals`. Of the labels that name a "
    "subject, a series has only those that its alert carries. None appears before the exporter is ready.",
)

ALERT_SINCE = Metric(
    "alert_since_timestamp_seconds",
    "gauge",
    ("incident", *AlertSubject._fields),
    "When the trouble began, or was first seen. It also has the labels of --owner-labels. At most 2,000.",
    sparse=True,
)
ALERT_POSITION = Metric(
    "alert_position",
    "gauge",
    ("incident", *AlertSubject._fields),
    "The alert's place in its incident. The root's comes first, at 0.",
    sparse=True,
)
ALERT_TEXT = Metric(
    "alert_text",
    "gauge",
    (*AlertSubject._fields, *AlertText._fields),
    "The alert's words. The value is the time at which this wording first appeared.",
    sparse=True,
)
ALERT_JUDGED = Metric("alert_judged", "gauge", ("alert",), "1 for each alert that this version can judge.")
THRESHOLD = Metric("threshold", "gauge", ("name",), "Each --threshold in force, and --stuck-after as stuckAfter.")
NAMESPACE_OWNER = Metric(
    "namespace_owner_info",
    "gauge",
    ("namespace",),
    "1, with the labels of --owner-labels, for a namespace that has any and holds a lock or a webhook's Service.",
    sparse=True,
)


def samples(vitals: Vitals, report: Report) -> Iterator[Sample]:
    yield from ((ALERT_JUDGED, (alert,), 1) for alert in ALERTS)
    yield THRESHOLD, ("stuckAfter",), vitals.settings.stuck_after
    for name, threshold in THRESHOLDS.items():
        yield THRESHOLD, (name,), vitals.settings.thresholds.get(name, threshold.default)
    # Until all is read, a finding may lack its cause, and an alert its owner.
    if not vitals.ready():
        return
    for subject, incident, position, since, words in report.alerts:
        yield ALERT_SINCE, (incident, *subject, *_owners(vitals, subject)), since or report.first_seen[subject]
        yield ALERT_POSITION, (incident, *subject), position
        yield ALERT_TEXT, (*subject, *words), report.first_seen[subject, words]
    if report.alerts_left_out:
        yield dropped(ALERT_SINCE, report.alerts_left_out)
    leases, webhooks = vitals.get(LeaseSignal), vitals.get(WebhookSignal)
    with_history = {ref.namespace for ref in leases.locks} if leases else set()
    with_history.update(namespace for namespace, _ in (webhooks.backends if webhooks else ()))
    for namespace in with_history:
        if any(owners := _owners(vitals, AlertSubject(namespace=namespace))):
            yield NAMESPACE_OWNER, (namespace, *owners), 1


def _owners(vitals: Vitals, subject: AlertSubject) -> list[str]:
    """From the subject alone: were they taken from a cause, a new cause would restart the alert's wait."""
    namespace, controllers = vitals.namespaces.items.get(("", subject.namespace)), vitals.get(ControllerSignal)
    labels = dict(namespace.labels) if namespace else {}
    workload = WorkloadId(subject.namespace, subject.workload_kind, subject.workload)
    if controllers and (controller := controllers.directory.known.get(workload)):
        labels.update(controller.record.pod_labels + controller.record.labels)
    return [labels.get(key, "") for key in vitals.settings.owner_labels.values()]
