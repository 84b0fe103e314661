"""The list of incidents, and the page of one."""

from collections import Counter
from collections.abc import Mapping

from markupsafe import Markup

from kube_vitals.engine.detection import incident_name
from kube_vitals.engine.findings import Finding, Incident
from kube_vitals.outputs import wording
from kube_vitals.outputs.pages.addresses import alias
from kube_vitals.outputs.pages.rendering import Frame, Page, fitting
from kube_vitals.outputs.past_incidents import PastIncident
from kube_vitals.outputs.selection import namespaces_of

_ROWS_OF_A_PAGE = 50
# With the notes, the gaps and the frame at their largest, the first page then stays under 200 kB.
_BYTES_OF_ALL_ROWS = 110_000
_BYTES_OF_ONE_ROW = 20_000
_FINDINGS_IN_A_ROW = (8, 1, 0)
_SUGGESTED_NAMESPACES = 60


def overview(frame: Frame) -> Page:
    everything, address = frame.report.incidents, frame.address
    chosen = address.selection.narrow(frame.report).incidents
    # A list may shrink under a reader who is on its last page.
    skip = address.skip if address.skip < len(chosen) else 0
    rows = fitting((_row(frame, each) for each in chosen[skip : skip + _ROWS_OF_A_PAGE]), _BYTES_OF_ALL_ROWS)
    namespaces = Counter(name for incident in everything for name in namespaces_of(incident))
    return Page(
        frame.render(
            "overview.html",
            rows=rows,
            skip=skip,
            total=len(chosen),
            severities=Counter(incident.severity for incident in everything),
            namespaces=sorted(name for name, _ in namespaces.most_common(_SUGGESTED_NAMESPACES)),
        )
    )


def _row(frame: Frame, incident: Incident) -> Markup:
    """With as much of its tree as fits. The incident's own page has the rest."""
    for most in _FINDINGS_IN_A_ROW:
        part = wording.first_findings(incident, most)
        row = frame.render("incident_row.html", incident=incident, part=part)
        if len(row.encode()) <= _BYTES_OF_ONE_ROW:
            break
    return row


def one(frame: Frame, name: str, past: Mapping[str, PastIncident]) -> Page:
    """An incident that is gone is no error: notifications link here long after."""
    report = frame.report
    if name.startswith("~"):
        known = (*(each.name for each in report.incidents), *past, *map(_own_incident, report.findings))
        name = next((each for each in known if alias(each) == name), name)
    by_name = {incident.name: incident for incident in report.incidents}
    if name in by_name:
        return Page(frame.render("incident.html", incident=by_name[name]))
    was = past.get(name)
    heirs = dict.fromkeys(
        finding.incident
        for finding in report.findings
        if (was and finding.id == was.root_id) or _own_incident(finding) == name
    )
    # A type that is no longer covered takes its findings with it, although every input is up.
    root_type = str(was.root_type) if was else name.partition("/")[0]
    unseen = any(root_type in (gap.what, gap.what.partition(".")[0]) for gap in report.not_covered)
    absorbing = [by_name[heir] for heir in heirs]
    return Page(frame.render("incident_gone.html", name=name, was=was, heirs=absorbing, unseen=unseen))


def _own_incident(finding: Finding) -> str:
    """The incident that it would be the root of, if it had no cause."""
    return finding.group or incident_name(finding.subject or finding.object)
