"""Findings and incidents as series."""

from collections.abc import Iterator

from kube_vitals.outputs.latest import LatestReport
from kube_vitals.outputs.series import exporter
from kube_vitals.outputs.series.declaration import PREFIX, TYPE, Metric, Sample, Section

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


def samples(latest: LatestReport) -> Iterator[Sample]:
    report = latest.get()
    for finding in report.findings:
        labels = (finding.id, finding.incident, finding.kind, finding.severity, *(finding.subject or finding.object))
        yield FINDING_SINCE, labels, finding.since or latest.first_seen[finding.id]
    for incident in report.incidents:
        root = incident.root
        yield INCIDENT_INFO, (incident.name, root.kind, *(root.subject or root.object)), 1
    if report.left_out:
        yield exporter.SERIES_DROPPED, (PREFIX + FINDING_SINCE.name,), report.left_out
