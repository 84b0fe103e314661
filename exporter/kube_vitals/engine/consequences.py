"""What an incident holds up."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import get_args

from kube_vitals.engine.findings import HeldUp
from kube_vitals.engine.graph import CauseGraph, Node
from kube_vitals.engine.incidents import Group
from kube_vitals.engine.kind import Effect
from kube_vitals.model.resources import ResourceType

_MOST_EFFECTS = 8
_NOUNS = {"lock": "leader lock", "api_group": "API group"}
_ORDER = get_args(Effect)


def held_up(group: Group, graph: CauseGraph) -> list[HeldUp]:
    alike: dict[tuple[Effect, ResourceType | None], dict[object, Node]] = defaultdict(dict)
    for member in group.members:
        if graph.causes.get(member) and (effect := member.kind.effect):
            type_ = member.object.type if effect in ("deletion", "informer") else None
            # Two findings on one subject are one thing held up.
            alike[effect, type_].setdefault(member.key[1:], member)
    found = []
    for (effect, type_), members in alike.items():
        first, objects = next(iter(members.values())), sum(member.objects for member in members.values())
        name = first.qualifier if effect == "webhook" else first.called or first.object.name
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
