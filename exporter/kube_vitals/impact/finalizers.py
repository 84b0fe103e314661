"""Objects, namespaces and CRDs whose deletion could never finish."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact import blocking
from kube_vitals.impact.effects import Effect, Precaution, Sign, Stage
from kube_vitals.impact.inventory import Hold
from kube_vitals.impact.obstacles import Obstacle, dead_guards, obstacle, trouble
from kube_vitals.impact.outage import Outage
from kube_vitals.impact.removers import may_update
from kube_vitals.model import text
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import API_SERVICES, CLAIMS, CRDS, NAMESPACES, ObjectRef, ResourceType
from kube_vitals.subjects.deletions import kinds
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match

_MOST_COMMANDS = 10
Counts = Mapping[tuple[ResourceType, str], int]


def foretell(outage: Outage) -> Iterator[Sign]:
    if not outage.step.deletes:
        return
    removal, counts = outage.removal, outage.scene.inventory.counts()
    stuck = {
        hold: found
        for hold in outage.scene.inventory.holds
        if removal.released[hold] < hold.objects
        if (found := obstacle(outage, hold)) and (found.is_new or hold in removal.waiting)
    }
    for (type_, _, _), holds in grouped(
        ((hold.type, found.why, found.is_new), hold) for hold, found in stuck.items()
    ).items():
        yield _objects(outage, type_, holds, stuck[holds[0]], counts)
    yield from _containers(outage, stuck, counts)
    yield from _claims(outage)
    yield from _doubts(outage, stuck)


def _objects(outage: Outage, type_: ResourceType, holds: list[Hold], found: Obstacle, counts: Counts) -> Effect:
    removal = outage.removal
    deleted = sum(len(removal.waiting.get(hold, ())) for hold in holds)
    # An obstacle that is there already matters only to what the step deletes.
    number = sum(hold.objects - removal.released[hold] for hold in holds) if found.is_new else deleted
    spaces = sorted({hold.namespace for hold in holds})
    ref = type_.ref(spaces[0] if len(spaces) == 1 else "", holds[0].names[0] if number == holds[0].objects == 1 else "")
    where = f" in {spaces[0] if len(spaces) == 1 else text.count(len(spaces), 'namespace')}" if spaces[0] else ""
    subject = outage.scene.title(ref) if ref.name else f"{number:,} {type_}{where}"
    fate = "would stay in deletion for ever" if deleted == number else "could never be deleted"
    summary = f"{subject} {fate}: {found.why}."
    first: tuple[Precaution, ...]
    if found.remover and found.is_new:
        words = (
            f"While {found.remover.workload} still works, delete {subject}, and wait until the deletion ends. "
            "This destroys data: the objects, and whatever their operator keeps for them."
        )
        first = (Precaution(Stage.OBJECTS, words, _deletions(type_, holds, counts)),)
    elif found.remover:
        first = (Precaution(Stage.REPAIR, f"Get {found.remover.workload} running again."),)
    else:
        first = () if found.is_new else (Precaution(Stage.REPAIR, f"Get the webhook of {type_} working again."),)
    return Effect(kinds.FINALIZER_STUCK.name, ref, summary, True, found.likely, number, first)


def _deletions(type_: ResourceType, holds: list[Hold], counts: Counts) -> tuple[tuple[str, ...], ...]:
    """Commands that delete exactly these objects, or none. An empty namespace is no cluster-scoped object's."""
    by_namespace = grouped((hold.namespace, hold) for hold in holds)
    held = {space: sum(hold.objects for hold in own) for space, own in by_namespace.items()}
    if is_custom(type_) and len(held) > 1 and held == {space: n for (one, space), n in counts.items() if one == type_}:
        return (("delete", str(type_), "--all", "--all-namespaces"),)
    commands = []
    for space, own in sorted(by_namespace.items()):
        names = sorted(name for hold in own for name in hold.names)
        if len(names) == held[space] and not any(name.startswith("-") for name in names):
            commands.append(("delete", str(type_), *names, *(("-n", space) if space else ())))
        elif is_custom(type_) and held[space] == counts[type_, space]:
            commands.append(("delete", str(type_), "--all", *(("-n", space) if space else ())))
    return tuple(commands) if len(commands) == len(held) <= _MOST_COMMANDS else ()


def _containers(outage: Outage, stuck: Mapping[Hold, Obstacle], counts: Counts) -> Iterator[Effect]:
    removal = outage.removal
    waiting = [(hold, found) for hold, found in stuck.items() if hold in removal.waiting]
    in_namespace, of_type = (
        grouped((pair[0].namespace, pair) for pair in waiting),
        grouped((pair[0].type, pair) for pair in waiting),
    )
    containers = [(NAMESPACES.ref("", name), in_namespace.get(name)) for name in sorted(removal.namespaces)]
    containers += [(CRDS.ref("", str(type_)), of_type.get(type_)) for type_ in sorted(removal.types)]
    for ref, content in containers:
        reasons = list(_refusals(outage, ref, counts))
        if content:
            left = Counter[ResourceType]()
            for hold, _ in content:
                left[hold.type] += len(removal.waiting[hold])
            what = listing([f"{number:,} {type_}" for type_, number in left.items()], 3)
            reasons.insert(0, (f"it waits for {what}", all(found.likely for _, found in content), ()))
        if reasons:
            why, likely, _ = min(reasons, key=lambda reason: reason[1])
            kind, name = (
                (kinds.NAMESPACE_STUCK, "Namespace") if ref.type == NAMESPACES else (kinds.FINALIZER_STUCK, "CRD")
            )
            first = tuple(one for _, _, own in reasons for one in own)
            yield Effect(kind.name, ref, f"{name} {ref.name} would stay in Terminating: {why}.", True, likely, 1, first)


def _refusals(outage: Outage, ref: ObjectRef, counts: Counts) -> Iterator[tuple[str, bool, tuple[Precaution, ...]]]:
    """What else keeps a namespace from being emptied: why, whether that is a guess, and what mends it."""
    if ref.type != NAMESPACES:
        return
    failing = {f"{version}.{group}" for (group, version), up in outage.scene.discovery.available.items() if not up}
    for name in sorted(failing | outage.api_services.keys()):
        fate = outage.unserved.get(outage.api_services.get(name, ("", "")))
        why = f"no namespace can finish deleting while the APIService {name} has no server"
        if fate and fate.lasting:
            yield why, False, ()
        elif name in failing and not outage.removal.takes(API_SERVICES.ref("", name)):
            yield why, False, (Precaution(Stage.REPAIR, f"Repair or delete the APIService {name}."),)
    inside = [type_ for type_, space in counts if space == ref.name]
    for type_ in inside:
        for webhook, match in dead_guards(outage, "DELETE", type_, ref.name, KnownLabels({}, False)):
            old = webhook.service not in outage.unserved
            mend = (Precaution(Stage.REPAIR, f"Get the {blocking.title(webhook)} working again."),) * old
            # A server in the namespace itself may outlive the objects that it guards.
            yield f"the {blocking.title(webhook)} blocks deleting its {type_}", match is Match.MAYBE or not old, mend
    for webhook in outage.dead_webhooks():
        if webhook.id.phase == "conversion" and ResourceType.parse(webhook.configuration) in inside:
            yield f"its {webhook.configuration} may need their conversion webhook, which has no server", True, ()


def _claims(outage: Outage) -> Iterator[Effect]:
    users = grouped(
        (CLAIMS.ref(pod.namespace, claim), pod)
        for pod in outage.scene.pods.values()
        if pod not in outage.fates and pod.node
        for claim in pod.claims
    )
    for ref, (pod, *_) in users.items():
        if ref in outage.removal.named:
            keeper = outage.scene.title(pod.mould.keeper or pod.ref)
            summary = f"{outage.scene.title(ref)} would stay in deletion for as long as {keeper} uses it."
            words = f"Stop {keeper}. Deleting its claim can then destroy the data on the volume."
            yield Effect(kinds.FINALIZER_STUCK.name, ref, summary, True, first=(Precaution(Stage.OBJECTS, words),))


def _doubts(outage: Outage, stuck: Collection[Hold]) -> Iterator[Gap]:
    """Finalizers whose remover is not known, where the step deletes their objects or stops one that it may be."""
    scene, unknown = outage.scene, set()
    for hold in scene.removers.keys() - set(stuck):
        for finalizer, controllers, _, suspects in scene.removers[hold]:
            if (controllers and not suspects) or _is_a_clouds(finalizer, hold.type):
                continue
            # Many controllers write a built-in type, and anything can put a finalizer on one.
            able = suspects or [one for one in scene.controllers if is_custom(hold.type) and may_update(one, hold)]
            troubles = (trouble(outage, one, hold.type, hold.namespace) for one in able)
            if (outage.removal.released[hold] and not controllers) or any(found and found[1] for found in troubles):
                unknown.add((finalizer, hold.type))
    for name, type_ in sorted(unknown):
        detail = "roles and field managers point to no one controller"
        yield Gap(f"who removes the finalizer {name} from {type_}", "unknown", detail)


def _is_a_clouds(finalizer: str, type_: ResourceType) -> bool:
    """A managed control plane, which cannot be seen, removes these from Services, volumes and the like."""
    return not is_custom(type_) and finalizer.partition("/")[0].endswith(
        ("kubernetes.io", "k8s.io", "gke.io", "k8s.aws")
    )
