"""Phrases that the terminal report and the status page share."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from kube_vitals.engine import consequences
from kube_vitals.engine.findings import Branch, Incident, Report
from kube_vitals.engine.gaps import listing
from kube_vitals.model import text

_MOST_NAMES_IN_A_GAP = 12


def unreadable(report: Report) -> str:
    return ", ".join(name for name, up in report.inputs.items() if not up)


def headline(report: Report) -> str:
    unseen = unreadable(report)
    if not report.findings:
        return f"Cannot tell. Not readable: {unseen}." if unseen else "Nothing is wrong in what could be seen."
    found = f"{text.count(len(report.findings), 'finding')}, from {text.count(len(report.incidents), 'root cause')}."
    return f"{found} Not readable: {unseen}." if unseen else found


def details(branch: Branch, now: float) -> list[tuple[str, str]]:
    """(heading, text), less the command. A heading is empty where it repeats the one before."""
    finding, rows = branch.finding, []
    if branch.link:
        rows.append(("why", f"likely: {branch.link.evidence}" if branch.link.likely else branch.link.evidence))
    if branch.repeat:
        return rows
    if finding.since:
        rows.append(("since", moment(finding.since, now)))
    rows += [("" if index else "evidence", line) for index, line in enumerate(finding.evidence)]
    if finding.advice:
        rows.append(("advice", finding.advice))
    return rows


def moment(at: float, now: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d} {clock_time(at)}, {_time_since(at, now)} ago"


def clock_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%H:%M:%S} UTC"


def age(incident: Incident, now: float) -> str:
    return _time_since(incident.since, now) if incident.since else ""


def _time_since(at: float, now: float) -> str:
    return text.duration(max(0, round(now - at)))


def held_up(incident: Incident) -> str:
    return consequences.phrase(incident.held_up)


def first_findings(incident: Incident, most: int) -> Incident:
    """Causes come before their effects, so what is kept is still a tree."""
    kept = incident.findings[:most]
    return replace(incident, findings=kept, left_out=incident.left_out + len(incident.findings) - len(kept))


def gap_lines(report: Report) -> list[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for gap in report.not_covered:
        alike[gap.detail].append(gap.what)
    return [f"{listing(names, _MOST_NAMES_IN_A_GAP)}: {detail}" for detail, names in alike.items()]
