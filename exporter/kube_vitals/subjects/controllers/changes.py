"""What changed around a controller before it failed: its roles, its image, or a type that its roles name."""

from collections.abc import Iterator

from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import Health
from kube_vitals.subjects.controllers.rights import READ
from kube_vitals.subjects.controllers.state import ControllerSignal

_JUST_BEFORE = 3600
# A running informer survives the loss of a right or a type, so the crash may wait for the next restart.
_SEEN_BEFORE = 24 * 3600


def changes(signal: ControllerSignal, controller: Controller, health: Health, now: float) -> list[str]:
    """What is merely possible is told only where nothing is known."""
    since, record = health.since or now, controller.record
    known = [*_edits(controller, since, now), *deleted_types(signal, controller, now, since - _SEEN_BEFORE)]
    if known or health.type:
        return known
    possible = list(unserved_types(signal, controller))
    if record.revised and health.pod and health.pod.created > since - _JUST_BEFORE:
        created = ago(health.pod.created, now)
        possible.append(
            f"its pod was created {created}, perhaps by a rollout, with the image {listing(record.images, 2)}"
        )
    return possible


def _edits(controller: Controller, since: float, now: float) -> Iterator[str]:
    lost = [lost for lost in controller.lost_rights if lost.at > since - _SEEN_BEFORE]
    if lost:
        verbs: dict[ResourceType, dict[str, None]] = {}
        for right in lost:
            verbs.setdefault(right.type, {})[right.verb] = None
        names = [f"{'/'.join(taken)} {type_}" for type_, taken in verbs.items()]
        yield f"its account lost the right to {listing(names, 3)} {ago(lost[0].at, now)}"
    edits = {
        grant.role_name: grant.role.edited
        for grant in controller.rights.grants
        if grant.role.edited and grant.role.edited > max(since - _JUST_BEFORE, controller.record.created)
    }
    for name, edited in sorted(edits.items())[:2]:
        yield f"its {name} was edited {ago(edited, now)}"
    if controller.image_change and controller.image_change[0] > since - _JUST_BEFORE:
        yield f"its image changed to {listing(controller.image_change[1], 2)} {ago(controller.image_change[0], now)}"


def deleted_types(signal: ControllerSignal, controller: Controller, now: float, after: float) -> Iterator[str]:
    deleted = [(at, type_) for type_, at in signal.types.deleted.items() if at > after]
    for at, type_ in sorted(pair for pair in deleted if controller.rights.names(READ, pair[1]))[-2:]:
        yield f"the CRD {type_}, which the role of {controller.workload} names, was deleted {ago(at, now)}"


def unserved_types(signal: ControllerSignal, controller: Controller) -> Iterator[str]:
    if not (discovery := signal.types.discovery):
        return
    failing = {group for (group, _), available in discovery.available.items() if not available}
    absent = sorted(controller.rights.named_types("watch") - discovery.types.keys())
    if unserved := [str(type_) for type_ in absent if is_custom(type_) and type_.group not in failing]:
        yield (
            f"the role of {controller.workload} names {listing(unserved, 3)}, which the cluster does not serve; "
            "a controller may need such a type, or only use it where it exists"
        )


def ago(time: float, now: float) -> str:
    return f"{text.duration(max(0, round(now - time)))} ago"
