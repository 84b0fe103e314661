"""Why an object's finalizer would never be removed."""

from collections.abc import Iterator
from typing import NamedTuple

from kube_vitals.impact import blocking
from kube_vitals.impact.inventory import Hold
from kube_vitals.impact.outage import Outage
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.rights import UPDATE
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.interception import Request, intercepts
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match


class Obstacle(NamedTuple):
    why: str
    # False if it is there without the step too.
    is_new: bool
    likely: bool
    # The controller that is missed; None where a webhook is in the way.
    remover: Controller | None = None


def obstacle(outage: Outage, hold: Hold) -> Obstacle | None:
    for finalizer, controllers, sure, _ in outage.scene.removers[hold]:
        troubles = [(one, trouble(outage, one, hold.type, hold.namespace, hold.sample.name)) for one in controllers]
        if troubles and all(found for _, found in troubles):
            remover, found = max(troubles, key=lambda pair: bool(pair[1] and pair[1][1]))
            assert found
            who = " or ".join(str(one.workload) for one in controllers[:3])
            return Obstacle(f"only {who} removes {finalizer}, and {found[0]}", found[1], not sure, remover)
    for webhook, match in dead_guards(
        outage, "UPDATE", hold.type, hold.namespace, KnownLabels(dict(hold.sample.labels))
    ):
        is_new = webhook.service in outage.unserved
        why = f"the {blocking.title(webhook)} has no server, and refuses the update that would finish the deletion"
        return Obstacle(why, is_new, match is Match.MAYBE)
    return None


def trouble(
    outage: Outage, controller: Controller, type_: ResourceType, namespace: str | None, name: str = ""
) -> tuple[str, bool] | None:
    """What keeps it from updating such an object for good, and whether the step is the cause."""
    if controller.removed:
        return "it is gone already", False
    if (fate := outage.fate_of(controller)) and fate.lasting:
        return "it goes", True
    if not controller.record.wanted:
        return "it is scaled to zero", False
    before, after = controller.rights, outage.rights_of(controller)
    if after is before:
        return None
    needs = [(UPDATE, type_, namespace, name, f"update {type_}"), (("watch",), type_, namespace, "", f"watch {type_}")]
    needs += [(UPDATE, lock.type, lock.namespace, lock.name, "renew its lock") for lock in controller.locks]
    for verbs, target, space, called, words in needs:
        if before.allows(verbs, target, space, called) and not after.allows(verbs, target, space, called):
            return f"it loses the right to {words}", True
    return None


def dead_guards(
    outage: Outage, operation: str, type_: ResourceType, namespace: str, labels: KnownLabels
) -> Iterator[tuple[Webhook, Match]]:
    """The webhooks that are down for good, and would refuse this request."""
    for webhook in filter(blocking.can_block, outage.dead_webhooks()):
        served = outage.scene.discovery.types.get(type_)
        request = Request(operation, type_, namespace, labels, served.version if served else "v1")
        if match := intercepts(webhook, request, outage.scene.namespaces):
            yield webhook, match
