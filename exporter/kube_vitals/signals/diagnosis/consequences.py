"""What an incident holds up."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from kube_vitals.model.resources import ResourceType
from kube_vitals.signals.diagnosis.findings import HeldUp
from kube_vitals.signals.diagnosis.graph import CauseGraph, Node
from kube_vitals.signals.diagnosis.incidents import Group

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
_NOUNS = {"lock": "leader lock", "api_group": "API group"}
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


def phrase(effects: Sequence[HeldUp], number: Callable[[int], str] = "{:,}".format) -> str:
    return "; ".join(_effect(held, number) for held in effects)


def _effect(held: HeldUp, number: Callable[[int], str]) -> str:
    if held.effect == "deletion":
        return (
            f"{held.type} {held.name} in deletion" if held.name else f"{number(held.objects)} {held.type} in deletion"
        )
    noun = _NOUNS.get(held.effect, held.effect)
    counted = f"{number(held.objects)} {noun}{'s' * (held.objects != 1)}"
    if held.effect == "informer":
        return f"{counted} for {held.type}"
    return f"{noun} {held.name}" if held.name else counted
