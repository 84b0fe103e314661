"""Phrases that the terminal report and the status page share."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from kube_vitals.engine import consequences
from kube_vitals.engine.findings import Branch, Incident, Report
from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.model import text
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.resources import SECRETS, ResourceType

MOST_NAMES_IN_A_GAP = 12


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
    return f"{_date_and_time(at)}, {_time_since(at, now)} ago"


def _date_and_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d} {clock_time(at)}"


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


def gap_lines(report: Report, most_names: int | None = MOST_NAMES_IN_A_GAP) -> list[str]:
    alike: dict[tuple[str, str], list[Gap]] = defaultdict(list)
    for gap in report.not_covered:
        alike[gap.detail, _chart_value(gap)].append(gap)
    return [
        f"{listing([gap.what for gap in gaps], most_names or len(gaps))}: {detail}"
        + (f". {advice}" if (advice := remedy(*gaps, most_names=most_names)) else "")
        for (detail, _), gaps in alike.items()
    ]


def remedy(*alike: Gap, most_names: int | None = None) -> str:
    """What gaps of one kind hide, and how to cover them. Empty where their own words say all there is."""
    if alike[0].reason != "forbidden":
        return ""
    value, types = _chart_value(alike[0]), [ResourceType.parse(gap.what) for gap in alike]
    if not value:
        return "`kube-vitals rbac` prints a role that covers this."
    if value == "rbac.readSecrets":
        return f"That hides only their stuck deletions. The chart value {value} covers them, but exposes every Secret."
    custom = value == "rbac.apiGroups"
    names = list(dict.fromkeys(type_.group if custom else str(type_) for type_ in types))
    hidden = "their stuck deletions, and whether their controllers do their work" if custom else "all trouble with them"
    return (
        f"That hides {hidden}. Add {listing(names, most_names or len(names))} to the chart value {value}; "
        "`kube-vitals rbac -o values` prints the whole list."
    )


def ignored_lines(report: Report) -> list[str]:
    return [
        f"{ref}, {f'until {_date_and_time(until)}' if until else 'for good'}{f': {reason}' if reason else ''}"
        for ref, until, reason in report.ignored
    ]


def _chart_value(gap: Gap) -> str:
    """The one that covers a forbidden type."""
    if gap.reason != "forbidden" or " " in gap.what:
        return ""
    type_ = ResourceType.parse(gap.what)
    return "rbac.readSecrets" if type_ == SECRETS else "rbac.apiGroups" if is_custom(type_) else "rbac.resources"
