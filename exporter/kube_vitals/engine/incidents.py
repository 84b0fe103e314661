"""Group a cause graph into incidents, and share the report's room between them.

A finding with several causes belongs to the incident of its surest; between equally sure ones the gravest wins, then
the oldest. Every incident gets room for its root before any gets a second finding.
"""

from collections import defaultdict
from dataclasses import dataclass

from kube_vitals.engine.detection import incident_name
from kube_vitals.engine.findings import URGENCY
from kube_vitals.engine.graph import CauseGraph, Node
from kube_vitals.engine.kind import Severity

MAX_FINDINGS = 1200
MAX_FINDINGS_OF_ONE_INCIDENT = 200


@dataclass
class Group:
    """An incident before it is put into words."""

    name: str
    # The root first, and each after the cause that it belongs to.
    members: list[Node]
    # How many of them the report has room for.
    room: int = 0

    def __post_init__(self) -> None:
        self.severity: Severity = min((member.severity for member in self.members), key=URGENCY.__getitem__)
        starts = [member.since for member in self.members if member.since and member.reported]
        self.since = self.members[0].since or min(starts, default=None)


def grouped(graph: CauseGraph) -> list[Group]:
    """The gravest first, and of those the newest: old junk never hides news."""
    names = _incident_names(graph)
    # A cause is as urgent as the worst that it leads to, so a cap never keeps an effect without it.
    urgency = {node: URGENCY[node.severity] for node in graph.ordered}
    depth: dict[Node, int] = {}
    for node in reversed(graph.ordered):
        if causes := graph.causes.get(node):
            urgency[causes[0].cause] = min(urgency[causes[0].cause], urgency[node])
    members: dict[str, list[Node]] = defaultdict(list)
    for node in graph.ordered:
        causes = graph.causes.get(node)
        depth[node] = depth[causes[0].cause] + 1 if causes else 0
        members[names[node]].append(node)
    for nodes in members.values():
        if len(nodes) > 1:
            # Of several roots, the one that the incident is named after leads. Those that joined it come and go.
            nodes.sort(key=lambda node: (urgency[node], depth[node], bool(node.group), node.since or float("inf")))
    groups = [Group(name, nodes) for name, nodes in members.items()]
    groups.sort(key=lambda group: (URGENCY[group.severity], -(group.since or 0), group.name))
    _share_room(groups)
    return groups


def _incident_names(graph: CauseGraph) -> dict[Node, str]:
    """A finding belongs to the incident of its strongest cause."""
    names: dict[Node, str] = {}
    for node in graph.ordered:
        causes = graph.causes.get(node)
        names[node] = names[causes[0].cause] if causes else node.group or incident_name(node.subject or node.object)
    # A further cause that is no finding in its own right makes no incident. It joins that of its effect.
    real = {names[node] for node in graph.ordered if node.reported}
    joined: dict[str, str] = {}
    for node in filter(graph.causes.get, reversed(graph.ordered)):
        own = joined.get(names[node], names[node])
        for link in graph.causes[node] if own in real else ():
            if names[link.cause] not in real:
                joined.setdefault(names[link.cause], own)
    return {node: joined.get(name, name) for node, name in names.items()}


def _share_room(groups: list[Group]) -> None:
    """Each incident gets one more place in turn."""
    left, wanting = MAX_FINDINGS, groups
    while left and wanting:
        for group in wanting[:left]:
            group.room += 1
            left -= 1
        wanting = [group for group in wanting if group.room < min(len(group.members), MAX_FINDINGS_OF_ONE_INCIDENT)]
