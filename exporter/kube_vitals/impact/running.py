"""Controllers that a step stops, or leaves running without a right or a type that they need."""

from collections.abc import Iterator

from kube_vitals.engine.gaps import listing
from kube_vitals.impact import fates
from kube_vitals.impact.access import account_ref, own_rights
from kube_vitals.impact.effects import Effect, Note, Precaution, Sign, Stage
from kube_vitals.impact.outage import Fate, Outage, Why
from kube_vitals.impact.pods import NODES
from kube_vitals.impact.scene import Action
from kube_vitals.model import text
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers import kinds
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.rights import READ, Rights
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING

_VERBS = ("watch", "list", "update", "patch", "create", "delete", "get")


def foretell(outage: Outage) -> Iterator[Sign]:
    stranding, running, gone = set(), [], []
    for controller in outage.scene.controllers:
        fate = outage.fate_of(controller)
        if fate and fate.why is Why.DELETED:
            gone.append(controller)
        elif controller.record.wanted:
            locked_out = list(_locked_out(outage, controller))
            yield from locked_out
            if fate and (fate.lasting or not locked_out):
                yield _stopped(outage, controller, fate)
            if fate and fate.pod and fate.why is Why.STRANDED:
                stranding.add(fate.pod.node)
            yield from _lost_rights(outage, controller)
            running.append(controller)
    yield from _lost_types(outage, running)
    yield from _locks_left(outage, gone)
    for node in sorted(stranding):
        summary = f"Node {node} would keep a controller down until it returns or is deleted."
        yield Effect(kinds.NODE_LOST.name, NODES.ref("", node), summary, True, implied=True)
    if outage.step.action is Action.LOSE and outage.fates:
        yield Note("Pods on a lost node stay in Terminating until it returns or is deleted.")


def _locks_left(outage: Outage, gone: list[Controller]) -> Iterator[Note]:
    locks = sorted(ref for one in gone for ref in one.locks if not outage.removal.deletes(ref))
    if locks:
        names = listing([f"{ref.namespace}/{ref.name}" for ref in locks], 2)
        yield Note(f"Leader locks stay behind, which block nothing but show as expired until you delete them: {names}.")


def _stopped(outage: Outage, controller: Controller, fate: Fate) -> Effect:
    why = fates.explained(outage, fate).replace(f"a new pod of {controller.workload}", "its new pod")
    summary = f"{controller.workload} would be down{why.replace(f'the pods of {controller.workload}', 'its pods')}."
    served = any(fate.pod in outage.scene.backends[key].pods for key in outage.unserved)
    return Effect(
        kinds.CONTROLLER_NOT_RUNNING.name,
        controller.workload.ref,
        summary,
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


def _lost_types(outage: Outage, running: list[Controller]) -> Iterator[Effect]:
    types = outage.removal.types
    watchers = grouped(pair for controller in running if types for pair in _watched(controller, types))
    counts = outage.removal.counts() if watchers else {}
    for type_, found in sorted(watchers.items()):
        objects, names = counts.get(type_, 0), listing([str(one.workload) for one, _ in found], 3)
        amount = "its objects" if type_ in outage.scene.unread else text.count(objects, "object")
        summary = (
            f"{names} would lose {type_}. A controller that watches a type which is gone stops syncing, and may not "
            f"start again. The CRD takes {amount} with it."
        )
        advice = "Upgrade or configure {} so that it no longer needs those CRDs, or uninstall it."
        first = tuple(Precaution(Stage.CONTROLLERS, advice.format(one.workload)) for one, _ in found)
        # A role may name another project's type, which the program uses only if it is there.
        likely = not any(is_own for _, is_own in found)
        yield Effect(INFORMER_NOT_SYNCING.name, type_.ref(), summary, True, likely, objects, first)


def _watched(
    controller: Controller, types: set[ResourceType]
) -> Iterator[tuple[ResourceType, tuple[Controller, bool]]]:
    """Those of the types that its role is meant to let it watch, and whether it reconciles their group."""
    rights = own_rights(controller)
    named, groups = rights.named_types("watch"), rights.reconciled_groups()
    for type_ in types:
        if (type_ in named or type_.group in groups) and rights.names(READ, type_):
            yield type_, (controller, type_.group in groups)
