"""What Prometheus may alert on: judged, ranked within its incident, and worded. Prometheus only waits and delivers.

An alert's words become labels. So they hold our own sentences and Kubernetes names, never a message from the cluster,
and nothing that changes by the passing of time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from kube_vitals.engine.consequences import phrase
from kube_vitals.engine.detection import Note, Words
from kube_vitals.engine.findings import URGENCY, Alert, AlertSubject, AlertText, Incident
from kube_vitals.engine.graph import CauseGraph, Node
from kube_vitals.engine.incidents import Group
from kube_vitals.model import text
from kube_vitals.model.grouping import grouped

MAX_ALERTS = 2000
# A note belongs to no incident. Its alert gets a name under this one, so that it hides no other.
NOTES = "notes"
_LONGEST_TEXT = 600


class _Claim(NamedTuple):
    """One finding's reason for an alert."""

    subject: AlertSubject
    incident: str
    finding: Node
    # Whether a link on the way up to the root is only likely.
    doubted: bool


class Ranking(NamedTuple):
    alerts: list[Alert]
    left_out: int
    # Whether the cap left some incident without any alert.
    incomplete: bool


def ranked(
    groups: Sequence[Group],
    graph: CauseGraph,
    incidents: Mapping[str, Incident],
    notes: Sequence[Note],
    words_of: Callable[[Node], Words],
) -> Ranking:
    of_incident = {group.name: list(_claims(group, graph)) for group in groups}
    claims = grouped((claim.subject, claim) for own in of_incident.values() for claim in own)
    # Where findings of several incidents are about one subject, its alert goes with the gravest, and then the oldest.
    chosen = {subject: min(rivals, key=_precedence) for subject, rivals in claims.items()}
    by_incident = grouped(
        (name, claim) for name, own in of_incident.items() for claim in own if chosen[claim.subject] is claim
    )
    of_roots = {name: _of_root(incident) for name, incident in incidents.items()}
    # Incidents take turns, and so share the room.
    turns = zip_longest(*(enumerate(own) for name, own in by_incident.items() if name in incidents))
    alerts: list[Alert] = []
    for position, claim in filter(None, chain.from_iterable(turns)):
        if len(alerts) == MAX_ALERTS:
            break
        since = min(filter(None, (rival.finding.since for rival in claims[claim.subject])), default=None)
        told = of_roots[claim.incident]._replace(cause=_cause(incidents[claim.incident], claim, graph, words_of))
        alerts.append(Alert(claim.subject, claim.incident, position, since, told))
    incomplete = len({alert.incident for alert in alerts}) < len(by_incident)
    explained = {subject for group in groups for member in group.members for subject in member.explains}
    notices = [_of_note(note) for note in notes if note.alert and note.alert not in explained]
    wanted = len(chosen) + len(notices)
    alerts += notices[: MAX_ALERTS - len(alerts)]
    return Ranking(alerts, wanted - len(alerts), incomplete)


def _claims(group: Group, graph: CauseGraph) -> Iterator[_Claim]:
    doubted: set[Node] = set()
    for member in group.members:
        causes = graph.causes.get(member)
        if causes and (causes[0].likely or causes[0].cause in doubted):
            doubted.add(member)
        if alert := member.alert:
            for subject in member.alerted:
                named = subject if subject.alert else subject._replace(alert=alert)
                yield _Claim(named, group.name, member, member in doubted)


def _precedence(claim: _Claim) -> tuple[int, float]:
    return URGENCY[claim.finding.severity], claim.finding.since or float("inf")


def _of_root(incident: Incident) -> AlertText:
    root = incident.root
    return _capped(root.summary, "", phrase(incident.held_up, text.roughly), root.advice, root.next_step)


def _cause(incident: Incident, claim: _Claim, graph: CauseGraph, words_of: Callable[[Node], Words]) -> str:
    own = words_of(claim.finding).summary
    if own == incident.root.summary:
        return ""
    opening = f"{'Likely as' if claim.doubted else 'As'} a result" if graph.causes.get(claim.finding) else "Likewise"
    return text.shortened(f"{opening}: {own}.", _LONGEST_TEXT)


def _of_note(note: Note) -> Alert:
    assert note.alert
    name = "/".join(filter(None, (NOTES, note.alert.alert, *note.alert[1:])))
    return Alert(note.alert, name, 0, None, _capped(note.summary, "", "", note.advice, note.next_step))


def _capped(*parts: str) -> AlertText:
    return AlertText(*(text.shortened(part, _LONGEST_TEXT) for part in parts))
