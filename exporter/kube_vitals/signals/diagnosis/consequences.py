"""What an incident holds up, and which alerts tell of it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count

from kube_vitals.model.resources import ResourceType
from kube_vitals.signals.diagnosis.findings import URGENCY, AlertPlace, AlertSubject, HeldUp
from kube_vitals.signals.diagnosis.graph import CauseGraph, Node
from kube_vitals.signals.diagnosis.incidents import Group

MAX_ALERT_SUBJECTS = 2000
_MOST_EFFECTS = 8
# By the first word of a kind's name, in the order in which they are told.
_EFFECTS = {
    "controller": "controller",
    "webhook": "webhook",
    "lease": "lock",
    "leader": "lock",
    "lock": "lock",
    "informer": "informer",
    "api": "api_group",
    "workload": "workload",
    "namespace": "namespace",
    "finalizer": "deletion",
    "deletion": "deletion",
}
_ORDER = list(_EFFECTS.values())


def held_up(group: Group, graph: CauseGraph) -> list[HeldUp]:
    alike: dict[tuple[str, ResourceType | None], dict[object, Node]] = defaultdict(dict)
    for member in group.members:
        if graph.causes.get(member) and (effect := _EFFECTS.get(member.kind.name.partition("_")[0])):
            type_ = member.object.type if effect in ("deletion", "informer") else None
            # Two findings on one subject are one thing held up.
            alike[effect, type_].setdefault(member.key[1:], member)
    found = []
    for (effect, type_), members in alike.items():
        first, objects = next(iter(members.values())), sum(member.objects for member in members.values())
        name = first.qualifier if effect == "webhook" else first.object.name
        found.append(HeldUp(effect, objects, type_, name if objects == 1 else ""))
    return sorted(found, key=lambda each: (_ORDER.index(each.effect), -each.objects, each.type or ()))[:_MOST_EFFECTS]


def alert_places(groups: Sequence[Group], graph: CauseGraph) -> dict[AlertSubject, AlertPlace]:
    """Where findings of several incidents are about one subject, its alerts go with the gravest finding."""
    waiting = deque(_places(group, graph) for group in groups if group.room)
    found: dict[AlertSubject, tuple[int, AlertPlace]] = {}
    # Incidents take turns, and so share the room.
    while waiting and len(found) < MAX_ALERT_SUBJECTS:
        if entry := next(waiting[0], None):
            subject, urgency, place = entry
            found[subject] = min(found.get(subject, (urgency, place)), (urgency, place))
            waiting.rotate(-1)
        else:
            waiting.popleft()
    return {subject: place for subject, (_, place) in found.items()}


def _places(group: Group, graph: CauseGraph) -> Iterator[tuple[AlertSubject, int, AlertPlace]]:
    doubted: set[Node] = set()
    positions = count()
    for member in group.members:
        causes = graph.causes.get(member)
        if causes and (causes[0].likely or causes[0].cause in doubted):
            doubted.add(member)
        for subject in member.alerted:
            place = AlertPlace(
                group.name, next(positions), "likely" if member in doubted else "certain" if causes else "none"
            )
            yield subject, URGENCY[member.severity], place
