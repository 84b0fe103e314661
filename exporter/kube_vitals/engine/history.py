"""Incidents over time, in memory and within a bound. One ends only when kube-vitals could have seen it go on."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from kube_vitals.engine.consequences import phrase
from kube_vitals.engine.findings import URGENCY, Episode, Incident, Report
from kube_vitals.model import text

log = logging.getLogger(__name__)

MAX_ENDED = 300
MAX_ENDED_FINDINGS = 3000
MAX_OPEN = 2000
_MOST_CHANGES = 30
_MOST_LOGGED_AT_ONCE = 50
# Trouble that is back this soon never went.
_RETURNS_WITHIN = 180


class History:
    def __init__(self) -> None:
        self._open: dict[str, Episode] = {}
        # The longest gone first.
        self._ended: list[Episode] = []
        # What each open incident looked like when it was last listed.
        self._looks: dict[str, tuple[str, str, str]] = {}
        self._logged = 0

    def episodes(self) -> list[Episode]:
        return [*self._open.values(), *reversed(self._ended)]

    def advance(self, report: Report) -> None:
        self._logged = 0
        listed = {incident.name: incident for incident in report.incidents}
        inputs = frozenset(name for name, up in report.inputs.items() if up)
        for incident in listed.values():
            episode = self._open.get(incident.name) or self._begin(incident, report.now)
            self._open[incident.name] = self._carried_on(episode, incident, report.now, inputs)
        absent = [episode for name, episode in self._open.items() if name not in listed]
        incident_of = {finding.id: finding.incident for finding in report.findings} if absent else {}
        for episode in absent:
            joined = incident_of.get(episode.incident.root.id, "")
            if joined or could_see(episode, report) or len(self._open) > MAX_OPEN:
                self._end(episode, report.now, joined)
        if (unlogged := self._logged - _MOST_LOGGED_AT_ONCE) > 0:
            log.info("more incidents changed", extra={"fields": {"incidents": unlogged}})
        findings = sum(len(episode.incident.findings) for episode in self._ended)
        while len(self._ended) > MAX_ENDED or findings > MAX_ENDED_FINDINGS:
            findings -= len(self._ended.pop(0).incident.findings)

    def _begin(self, incident: Incident, now: float) -> Episode:
        self._log("incident opened", incident)
        self._looks[incident.name] = _look(incident)
        for episode in reversed(self._ended):
            if episode.incident.name == incident.name and now - (episode.ended or 0) < _RETURNS_WITHIN:
                self._ended = [other for other in self._ended if other is not episode]
                return _noted(replace(episode, ended=None, joined=""), now, "It came back")
        first = now, f"It was first listed, as {incident.severity}"
        return Episode(incident, min(incident.since or now, now), now, (first,), frozenset())

    def _carried_on(self, episode: Episode, incident: Incident, now: float, inputs: frozenset[str]) -> Episode:
        before, self._looks[incident.name] = self._looks[incident.name], _look(incident)
        for change in _changes(before, incident):
            episode = _noted(episode, now, change)
        if URGENCY[incident.severity] < URGENCY[before[0]]:
            self._log("incident grew graver", incident)
        # As an incident winds down, its root may go first, and leave an effect in its place.
        fullest = min(incident, episode.incident, key=lambda each: (URGENCY[each.severity], -len(each.findings)))
        return replace(episode, incident=fullest, last_seen=now, inputs=inputs)

    def _end(self, episode: Episode, now: float, joined: str) -> None:
        name = episode.incident.name
        del self._open[name], self._looks[name]
        noted = _noted(episode, now, f"It was traced to {joined}" if joined else "It ended")
        self._ended.append(replace(noted, ended=now, joined=joined))
        lasted = text.duration(now - episode.began)
        self._log("incident joined another" if joined else "incident ended", episode.incident, lasted=lasted)

    def _log(self, message: str, incident: Incident, **more: str) -> None:
        self._logged += 1
        if self._logged <= _MOST_LOGGED_AT_ONCE:
            fields = {"incident": incident.name, "severity": incident.severity, "root": incident.root.summary}
            log.info(message, extra={"fields": fields | more})


def could_see(episode: Episode, report: Report) -> bool:
    """Whether the report would list the incident if it went on."""
    findings = episode.incident.findings
    types = {str(finding.object.type) for finding in findings} | {"pods" for finding in findings if finding.controller}
    # A type that is no longer covered takes its findings with it, although every input is up.
    uncovered = any(gap.what in types for gap in report.not_covered)
    crowded_out = any(gap.reason == "too_many" and "further incident" in gap.what for gap in report.not_covered)
    readable = all(report.inputs.get(name) for name in episode.inputs) and report.inputs.get("diagnosis", True)
    return readable and not uncovered and not crowded_out


def _look(incident: Incident) -> tuple[str, str, str]:
    return incident.severity, incident.root.summary, phrase(incident.held_up, text.roughly)


def _changes(before: tuple[str, str, str], incident: Incident) -> Iterator[str]:
    severity, root, held_up = _look(incident)
    if severity != before[0]:
        yield f"It became {severity}"
    if root != before[1]:
        yield f"Its first finding became: {root}"
    if held_up != before[2]:
        yield f"It held up {held_up}" if held_up else "It held up nothing more"


def _noted(episode: Episode, now: float, change: str) -> Episode:
    """Of many changes, the first and the last are kept."""
    changes, half = (*episode.changes, (now, change)), _MOST_CHANGES // 2
    return replace(episode, changes=changes if len(changes) <= _MOST_CHANGES else changes[:half] + changes[-half:])
