"""Rights and types that were taken from a controller under its running process.

An open watch outlives the loss of its right by minutes, and a process outlives both. So a loss alone is only a note.
"""

from collections.abc import Mapping

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller, LostRight
from kube_vitals.subjects.controllers.rights import READ

# An upgrade applies its role and its workload in any order.
_SAME_UPGRADE_WITHIN = 600
_REMEMBERED = 24 * 3600


def felt_losses(controller: Controller) -> list[LostRight]:
    return [lost for lost in controller.lost_rights if _runs_as_before(controller, lost.at)]


def lost_types(controller: Controller, deleted: Mapping[ResourceType, float], now: float) -> dict[ResourceType, float]:
    """Of the `deleted` types, those that its role lets it watch by name."""
    recent = {type_: at for type_, at in deleted.items() if now - at < _REMEMBERED}
    watched = controller.rights.named_types("watch") if recent else set()
    whole_groups = controller.rights.reconciled_groups() if recent else set()
    return {
        type_: at
        for type_, at in recent.items()
        if (type_ in watched or type_.group in whole_groups) and controller.rights.names(READ, type_)
        if _runs_as_before(controller, at)
    }


def upgraded_around(controller: Controller, at: float) -> bool:
    """A new image may need less."""
    return controller.image_change is not None and controller.image_change[0] > at - _SAME_UPGRADE_WITHIN


def _runs_as_before(controller: Controller, at: float) -> bool:
    """A process that began without the thing has shown that it can do without."""
    if upgraded_around(controller, at):
        return False
    return any(pod.ready and (one.running_since or at) < at for pod, one in controller.containers())
