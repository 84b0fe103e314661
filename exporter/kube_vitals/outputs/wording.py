"""Phrases that the terminal report and the status page share."""

from collections import defaultdict
from datetime import UTC, datetime

from kube_vitals.model import text
from kube_vitals.signals.diagnosis.findings import Branch, Report
from kube_vitals.signals.gaps import listing

_MOST_NAMES_IN_A_GAP = 12


def headline(report: Report) -> str:
    unseen = ", ".join(name for name, up in report.inputs.items() if not up)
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
        moment = datetime.fromtimestamp(finding.since, UTC)
        rows.append(
            ("since", f"{moment:%Y-%m-%d %H:%M:%S} UTC, {text.duration(max(0, round(now - finding.since)))} ago")
        )
    rows += [("" if index else "evidence", line) for index, line in enumerate(finding.evidence)]
    if finding.advice:
        rows.append(("advice", finding.advice))
    return rows


def gap_lines(report: Report) -> list[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for gap in report.not_covered:
        alike[gap.detail].append(gap.what)
    return [f"{listing(names, _MOST_NAMES_IN_A_GAP)}: {detail}" for detail, names in alike.items()]
