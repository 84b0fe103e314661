"""Findings and incidents as series."""

from collections.abc import Iterator

from kube_vitals.engine.consequences import phrase
from kube_vitals.engine.findings import Report
from kube_vitals.model import text
from kube_vitals.model.metrics import TYPE, Metric, Sample, Section, dropped

SECTION = Section(
    "Findings and incidents",
    "These mirror [the report](findings.md). Where a finding is about many objects, `name` is empty or ends in `*`.",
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
INCIDENT_SINCE = Metric(
    "incident_since_timestamp_seconds",
    "gauge",
    ("incident", "severity", "title", "holds_up", "next"),
    "When the incident began, or was first seen, with the words of its alerts. It need not have an alert.",
)


def samples(report: Report) -> Iterator[Sample]:
    for finding in report.findings:
        labels = (finding.id, finding.incident, finding.kind, finding.severity, *(finding.subject or finding.object))
        yield FINDING_SINCE, labels, finding.since or report.first_seen[finding.id]
    for incident in report.incidents:
        root = incident.root
        yield INCIDENT_INFO, (incident.name, root.kind, *(root.subject or root.object)), 1
        words = root.summary, phrase(incident.held_up, text.roughly), root.next_step
        yield INCIDENT_SINCE, (incident.name, incident.severity, *words), incident.since or report.first_seen[root.id]
    if report.left_out:
        yield dropped(FINDING_SINCE, report.left_out)
