"""A report as JSON."""

import json
from datetime import UTC, datetime
from typing import Any

import msgspec

from kube_vitals import __version__
from kube_vitals.engine.findings import Cause, Episode, Finding, Incident, Report
from kube_vitals.outputs import wording

Json = dict[str, Any]

# Every cause is also listed as a finding, so a chain that is cut here can be followed there.
_NESTING = 4
# Past this many nested copies, a cause comes without its evidence and its own causes.
_FULL_COPIES = 200


def render(report: Report) -> str:
    findings = _Findings()
    document = heading(report) | {
        "findings": [findings.whole(finding, _NESTING) for finding in report.findings],
        "incidents": [_incident(incident) for incident in report.incidents],
        "not_covered": [gap._asdict() | {"advice": wording.remedy(gap)} for gap in report.not_covered],
        "notes": list(report.notes),
        "inputs": dict(report.inputs),
        "ignored": [
            {"object": each.object._asdict(), "until": _time(each.until), "reason": each.reason}
            for each in report.ignored
        ],
        "past_incidents": [_past(episode, findings) for episode in report.history if episode.ended],
    }
    # json escapes all that could steer a terminal, but is ten times slower when it also indents.
    return msgspec.json.format(json.dumps(document), indent=2) + "\n"


def heading(report: Report) -> Json:
    """What a saved document is of."""
    return {"cluster": report.cluster._asdict(), "time": _time(report.now), "version": __version__}


class _Findings:
    def __init__(self) -> None:
        self._copies_left = _FULL_COPIES

    def whole(self, finding: Finding, nesting: int) -> Json:
        return _brief(finding) | {
            "since": _time(finding.since),
            "evidence": finding.evidence,
            "causes": [self._cause(cause, nesting - 1) for cause in finding.causes] if nesting else [],
            "next_step": finding.next_step,
            "advice": finding.advice,
            "incident": finding.incident,
            "alert": finding.alert,
            "controller": finding.controller and finding.controller._asdict(),
        }

    def _cause(self, cause: Cause, nesting: int) -> Json:
        self._copies_left -= 1
        finding = cause.finding
        if self._copies_left >= 0:
            copy = self.whole(finding, nesting)
        else:
            copy = self.whole(finding, 0) | {"evidence": [], "advice": "", "abridged": True}
        return copy | {"likely": cause.likely, "link": cause.evidence}


def _brief(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "severity": finding.severity,
        "object": finding.object._asdict(),
        "summary": finding.summary,
    }


def _incident(incident: Incident) -> Json:
    root = incident.root
    return {
        "name": incident.name,
        "severity": incident.severity,
        "since": _time(incident.since),
        "root": _brief(root),
        "controller": root.controller and root.controller._asdict(),
        "findings": [finding.id for finding in incident.findings],
        "held_up": [each._asdict() | {"type": each.type and str(each.type)} for each in incident.held_up],
        "left_out": incident.left_out,
    }


def _past(episode: Episode, findings: _Findings) -> Json:
    return _incident(episode.incident) | {
        "since": _time(episode.began),
        "ended": _time(episode.ended),
        "joined": episode.joined or None,
        "findings": [findings.whole(finding, 2) for finding in episode.incident.findings],
        "changes": [{"time": _time(at), "change": change} for at, change in episode.changes],
    }


def _time(moment: float | None) -> str | None:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
