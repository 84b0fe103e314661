"""Controllers that a step stops, or leaves running without a right or a type that they need."""

from collections import Counter
from collections.abc import Iterator

from kube_vitals.engine.gaps import listing
from kube_vitals.impact import fates
from kube_vitals.impact.access import account_ref
from kube_vitals.impact.effects import Effect, Note, Precaution, Sign, Stage
from kube_vitals.impact.outage import Fate, Outage, Why
from kube_vitals.impact.pods import NODES
from kube_vitals.impact.scene import Action
from kube_vitals.model import text
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers import kinds
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.rights import READ, Rights
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING

_VERBS = ("watch", "list", "update", "patch", "create", "delete", "get")


def foretell(outage: Outage) -> Iterator[Sign]:
    stranding, counts = set(), outage.removal.counts()
    for controller in outage.scene.controllers:
        fate = outage.fate_of(controller)
        if fate and fate.why is Why.DELETED:
            yield from _locks_left(outage, controller)
        elif controller.record.wanted:
            locked_out = list(_locked_out(outage, controller))
            yield from locked_out
            if fate and (fate.lasting or not locked_out):
                yield _stopped(outage, controller, fate)
            if fate and fate.pod and fate.why is Why.STRANDED:
                stranding.add(fate.pod.node)
            yield from _lost_rights(outage, controller)
            yield from _lost_types(outage, controller, counts)
    for node in sorted(stranding):
        summary = f"Node {node} would keep a controller down until it returns or is deleted."
        yield Effect(kinds.NODE_LOST.name, NODES.ref("", node), summary, True, implied=True)
    if outage.step.action is Action.LOSE and outage.fates:
        yield Note("Pods on a lost node stay in Terminating until it returns or is deleted.")


def _locks_left(outage: Outage, controller: Controller) -> Iterator[Note]:
    if left := [f"{ref.namespace}/{ref.name}" for ref in sorted(controller.locks) if not outage.removal.deletes(ref)]:
        yield Note(
            f"{controller.workload} leaves its leader lock behind: {listing(left, 2)}. "
            "That blocks nothing, but can show as expired until you delete it."
        )


def _stopped(outage: Outage, controller: Controller, fate: Fate) -> Effect:
    summary = f"{controller.workload} would be down{fates.explained(outage, fate)}."
    served = any(fate.pod in outage.scene.backends[key].pods for key in outage.unserved)
    return Effect(
        kinds.CONTROLLER_NOT_RUNNING.name,
        controller.workload.ref,
        summary.replace(f"a new pod of {controller.workload}", "its new pod"),
        fate.lasting,
        fates.is_a_guess(fate),
        first=fates.precautions(outage, fate) if fate.lasting else (),
        implied=served and fate.why is Why.BLOCKED,
    )


def _locked_out(outage: Outage, controller: Controller) -> Iterator[Effect]:
    for lock, pod in controller.lifelong_locks.items() if outage.step.action is Action.LOSE else ():
        if pod.node in outage.step.nodes:
            summary = (
                f"{controller.workload} would have no leader: its lock {lock.namespace}/{lock.name} is held for life "
                f"by {pod.name}, and that pod stays until someone deletes it or its node."
            )
            advice = f"Move the leader of {controller.workload} to another node, or have it use a Lease."
            yield Effect(
                kinds.LOCK_HELD_BY_DEAD_POD.name, lock, summary, True, first=(Precaution(Stage.REPAIR, advice),)
            )


def _lost_rights(outage: Outage, controller: Controller) -> Iterator[Effect]:
    workload, rights = controller.workload, outage.rights_of(controller)
    if rights is controller.rights:
        return
    if outage.removal.takes(account_ref(controller)):
        loss, felt = f"every right, as its ServiceAccount {controller.record.account} goes", True
    elif lost := _lacking(outage, controller.rights, rights):
        names = listing([str(type_).replace("*.*", "*").replace("*", "every type", 1) for type_ in lost], 4)
        loss, felt = f"rights on {names}", any(verb in READ for verb in lost.values())
    else:
        return
    advice = f"If {workload} is to stay, give it the same rights by another role or account. If not, uninstall it."
    first = (Precaution(Stage.CONTROLLERS, advice),)
    summary = f"{workload} would go on running, but lose {loss}."
    yield Effect(kinds.CONTROLLER_FORBIDDEN.name, workload.ref, summary, True, not felt, first=first)


def _lacking(outage: Outage, before: Rights, after: Rights) -> dict[ResourceType, str]:
    """The gravest verb that is lost on each type. A right on what is gone, or was never there, is no loss."""
    removal, served = outage.removal, outage.scene.discovery.types
    lost: dict[ResourceType, str] = {}
    grants = [one for one in before.grants if one not in after.grants and one.namespace not in removal.namespaces]
    for verb in _VERBS:
        for grant in grants:
            for rule in (rule for rule in grant.role.rules if rule.has_verb(verb)):
                for type_ in (ResourceType(group, resource) for group in rule.groups for resource in rule.resources):
                    whole = type_._replace(resource=type_.resource.partition("/")[0])
                    exists = "*" in str(whole) or (whole in served and whole not in removal.types)
                    kept = all(after.allows((verb,), type_, grant.namespace, name) for name in rule.names or ("",))
                    if exists and not kept and whole.resource != "events":
                        lost.setdefault(whole, verb)
    return lost


def _lost_types(outage: Outage, controller: Controller, counts: Counter[ResourceType]) -> Iterator[Effect]:
    workload, rights, types = controller.workload, controller.rights, outage.removal.types
    named, own_groups = (rights.named_types("watch"), rights.reconciled_groups()) if types else (set(), set())
    for type_ in sorted(types):
        if (type_ in named or type_.group in own_groups) and rights.names(READ, type_):
            objects = counts[type_]
            amount = "its objects" if type_ in outage.scene.unread else text.count(objects, "object")
            summary = (
                f"{workload} would lose {type_}, which its role lets it watch. If it does, its informer fails, and it "
                f"may not start again. The CRD takes {amount} with it."
            )
            advice = f"Upgrade or configure {workload} so that it no longer needs those CRDs, or uninstall it."
            first = (Precaution(Stage.CONTROLLERS, advice),)
            # A role may name a type that the program uses only if it is there.
            likely = type_.group not in own_groups
            yield Effect(INFORMER_NOT_SYNCING.name, type_.ref(), summary, True, likely, objects, first)
