"""The lists of present and of past incidents."""

from collections import Counter

from markupsafe import Markup

from kube_vitals.engine.findings import Episode, Incident
from kube_vitals.outputs import wording
from kube_vitals.outputs.pages.rendering import Frame, Page, fitting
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
            step=_ROWS_OF_A_PAGE,
            ended=_ended(frame),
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


def history(frame: Frame) -> Page:
    ended = _ended(frame)
    skip = frame.address.skip if frame.address.skip < len(ended) else 0
    namespaces = sorted({name for episode in frame.report.history for name in namespaces_of(episode.incident)})
    rows = ended[skip : skip + _ROWS_OF_A_PAGE]
    values = {"skip": skip, "total": len(ended), "step": _ROWS_OF_A_PAGE}
    return Page(frame.render("history.html", rows=rows, namespaces=namespaces[:_SUGGESTED_NAMESPACES], **values))


def _ended(frame: Frame) -> list[Episode]:
    return [episode for episode in frame.address.selection.narrow(frame.report).history if episode.ended]
