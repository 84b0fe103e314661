"""Findings and incidents as series."""

from collections.abc import Iterator

from kube_vitals.outputs.latest import LatestReport
from kube_vitals.outputs.series import exporter
from kube_vitals.outputs.series.declaration import PREFIX, TYPE, Metric, Sample, Section
from kube_vitals.signals.diagnosis.findings import AlertSubject

SECTION = Section(
    "Findings and incidents",
    "These mirror [the report](check.md). Where a finding is about many objects, `name` is empty or ends in `*`.",
)

_OBJECT = (*TYPE, "namespace", "name")

FINDING_SINCE = Metric(
    "finding_since_timestamp_seconds",
    "gauge",
    ("id", "incident", "kind", "severity", *_OBJECT),
    "When the finding began or, where that is not known, when it was first seen. Capped as the report is.",
)
INCIDENT_INFO = Metric(
    "incident_info",
    "gauge",
    ("incident", "kind", *_OBJECT),
    "1 for each incident, with the kind and object of its root.",
)
INCIDENT_HELD_UP = Metric(
    "incident_held_up_objects",
    "gauge",
    ("incident", "effect", "api_resource", "name"),
    "What the incident holds up. "
    "Effects: controller, webhook, lock, informer, api_group, workload, namespace, deletion. "
    "Deletions and informers have a type, and a single object has a name.",
)
ALERT_SUBJECT_POSITION = Metric(
    "alert_subject_position",
    "gauge",
    ("incident", "cause", *AlertSubject._fields),
    "Ties alerts to incidents: one for each object that an alert may name, with that alert's labels. "
    "Roots come first, from 0. Causes: none (it is a root), likely, certain. Capped.",
)


def samples(latest: LatestReport) -> Iterator[Sample]:
    report = latest.get()
    for finding in report.findings:
        labels = (finding.id, finding.incident, finding.kind, finding.severity, *(finding.subject or finding.object))
        yield FINDING_SINCE, labels, finding.since or latest.first_seen[finding.id]
    for incident in report.incidents:
        root = incident.root
        yield INCIDENT_INFO, (incident.name, root.kind, *(root.subject or root.object)), 1
        for effect, objects, type_, name in incident.held_up:
            yield INCIDENT_HELD_UP, (incident.name, effect, str(type_ or ""), name), objects
    for subject, place in report.alerted.items():
        yield ALERT_SUBJECT_POSITION, (place.incident, place.cause, *subject), place.position
    if report.left_out:
        yield exporter.SERIES_DROPPED, (PREFIX + FINDING_SINCE.name,), report.left_out
