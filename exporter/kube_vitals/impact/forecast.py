"""Play a step through, and gather what it would break, the worst first."""

from collections.abc import Iterator
from itertools import chain

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact import draining, finalizers, policies, running, serving
from kube_vitals.impact.effects import DRAIN_BLOCKED, Effect, Forecast, Note
from kube_vitals.impact.obstacles import obstacle, trouble
from kube_vitals.impact.outage import Outage
from kube_vitals.impact.removal import Removal
from kube_vitals.impact.scene import Action, Scene, Step
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import SECRETS, ResourceType
from kube_vitals.subjects.controllers.rights import UPDATE

SECRETS_UNREAD = "Secrets are never read, as even their metadata can hold their data"
_WORST_FIRST = (
    "webhook_blocking",
    "policy_broken",
    "finalizer_stuck",
    "api_group_unavailable",
    "namespace_stuck",
    DRAIN_BLOCKED,
)


def foresee(scene: Scene, step: Step) -> Forecast:
    outage = _played_through(scene, step)
    parts = (serving, policies, finalizers, running, draining)
    signs = list(chain(_unread(outage), *(part.foretell(outage) for part in parts)))
    effects = sorted((sign for sign in signs if isinstance(sign, Effect)), key=_rank)
    gaps = list(dict.fromkeys([*scene.gaps, *(sign for sign in signs if isinstance(sign, Gap))]))
    caveats = [*step.caveats, *_owned(outage)] if any(effect.lasting for effect in effects) else []
    return Forecast(
        step.title,
        [effect._replace(likely=True) for effect in effects] if caveats else effects,
        sorted(dict.fromkeys(one for effect in effects for one in effect.first), key=lambda one: one.stage),
        [*gaps, *caveats],
        not gaps,
        [*step.notes, *(sign.words for sign in signs if isinstance(sign, Note))],
        sorted(outage.removal.counts().items(), key=lambda item: (-item[1], item[0])),
        frozenset(outage.removal.types),
    )


def _played_through(scene: Scene, step: Step) -> Outage:
    """An object that its remover still can release goes, and only then takes its dependents with it.

    So an operator that is owned by an object with its own finalizer does no harm.
    """
    removal = Removal(scene.inventory, step.objects if step.deletes else ())
    while True:
        outage = Outage(scene, step, removal)
        if not (free := [hold for hold in removal.waiting if not obstacle(outage, hold)]):
            return outage
        removal.release(free)


def _owned(outage: Outage) -> Iterator[Gap]:
    """An operator puts back what it owns. That of a pod is judged by `Outage`."""
    owned = sorted(ref for ref in outage.removal.with_living_owners() if ref.resource not in ("pods", "replicasets"))
    if owned:
        names = listing(list(map(outage.scene.title, owned)), 3)
        yield Gap(f"whether {names} would be created again", "unknown", "its owner stays, and may put it back")


def _rank(effect: Effect) -> tuple[object, ...]:
    place = _WORST_FIRST.index(effect.kind) if effect.kind in _WORST_FIRST else len(_WORST_FIRST)
    return not effect.lasting, place, effect.kind, -effect.objects, effect.object


def _unread(outage: Outage) -> Iterator[Gap]:
    """Of the types that could not be read, those whose objects the step may delete or strand."""
    scene, step, removal = outage.scene, outage.step, outage.removal
    if not step.deletes:
        return

    def is_stranded(type_: ResourceType) -> bool:
        able = (one for one in scene.controllers if one.rights.allows(UPDATE, type_, None))
        return any(found and found[1] for found in (trouble(outage, one, type_, None) for one in able))

    def matters(type_: ResourceType) -> bool:
        inside = bool(removal.namespaces) and scene.discovery.types[type_].namespaced
        named = type_ in removal.types or any(ref.type == type_ for ref in step.objects)
        return step.action is Action.UNINSTALL or inside or named or is_stranded(type_)

    unread = grouped((failure.reason, type_) for type_, failure in sorted(scene.unread.items()) if matters(type_))
    for reason, types in unread.items():
        detail = "RBAC does not allow listing them" if reason == "forbidden" else scene.unread[types[0]].message
        yield Gap(listing(list(map(str, types)), 20), reason, detail)
    for controller in scene.controllers:
        if "secrets/finalizers" in (name for rule in controller.rights.rules() for name in rule.resources):
            found = trouble(outage, controller, SECRETS, None)
            if found and found[1]:
                yield Gap(f"finalizers that {controller.workload} may have put on Secrets", "not_read", SECRETS_UNREAD)
