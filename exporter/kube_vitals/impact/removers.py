"""Who would remove a live object's finalizers. No field says, so this rests on roles and field managers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kube_vitals.impact.inventory import Hold
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.directory import Directory
from kube_vitals.subjects.controllers.rights import UPDATE


class Removers(NamedTuple):
    finalizer: str
    # Any one of them will do, or may. Empty where nothing points to a controller.
    controllers: list[Controller]
    # Whether no other controller's role is meant for the type.
    sure: bool = False
    # Where nothing tells which program it is, those that it may be.
    suspects: Sequence[Controller] = ()


def removers_of(directory: Directory, hold: Hold) -> Iterator[Removers]:
    meant = [
        one
        for one in directory.controllers
        if not one.removed and one.rights.names(UPDATE, hold.type) and may_update(one, hold)
    ]
    for finalizer in hold.finalizers:
        owner, candidates, _ = directory.ownership.attribution(hold.type, hold.sample, finalizer)
        # A lone candidate that is not the owner has evidence against it.
        found = [owner.controller] if owner else list(candidates) if len(candidates) > 1 else []
        found += [one for one in meant if found and one not in found and _is_a_copy(one, found[0])]
        settled = bool(found) and all(_is_a_copy(one, found[0]) for one in found[1:])
        yield Removers(finalizer, found, owner is not None and set(meant) <= set(found), () if settled else candidates)


def may_update(controller: Controller, hold: Hold) -> bool:
    return controller.rights.allows(UPDATE, hold.type, hold.namespace, hold.sample.name)


def _is_a_copy(one: Controller, other: Controller) -> bool:
    """A second installation of the same operator, as during a migration."""

    def programs(controller: Controller) -> set[str]:
        return {image.rpartition("/")[2].partition("@")[0].partition(":")[0] for image in controller.record.images}

    # One image often holds all the programs of a project, and those share a namespace.
    apart = one.workload.namespace != other.workload.namespace or one.account == other.account
    same_rules = set(one.rights.named_types(*UPDATE)) == set(other.rights.named_types(*UPDATE))
    return apart and same_rules and programs(one) == programs(other)
