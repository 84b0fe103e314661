"""Each single workload or node whose loss would block others, or could not heal."""

from collections import Counter
from collections.abc import Iterator

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact.effects import Effect, Forecast
from kube_vitals.impact.forecast import foresee
from kube_vitals.impact.pods import NODES
from kube_vitals.impact.scene import Action, Scene, Step
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.kinds import CONTROLLER_NOT_RUNNING
from kube_vitals.subjects.deletions.kinds import FINALIZER_STUCK


def weak_points(scene: Scene) -> list[Forecast]:
    """The worst first."""
    found = []
    for step, more in _losses(scene):
        forecast = foresee(scene, step)
        effects = [one for one in forecast.effects if one.lasting or one.kind != CONTROLLER_NOT_RUNNING.name]
        effects += [one._replace(lasting=forecast.lasting) for one in more]
        if effects:
            found.append(forecast._replace(effects=effects, notes=(), without=min(step.objects)))
    return sorted(found, key=_rank)


def gaps(scene: Scene, found: list[Forecast]) -> list[Gap]:
    unread = (
        [Gap.of(f"finalizers on {listing(sorted(map(str, scene.unread)), 20)}", next(iter(scene.unread.values())))]
        if scene.unread
        else []
    )
    return list(dict.fromkeys([*scene.gaps, *unread, *(gap for one in found for gap in one.not_covered)]))


def _losses(scene: Scene) -> Iterator[tuple[Step, list[Effect]]]:
    held: dict[ObjectRef, Counter[ResourceType]] = {}
    present = set(scene.controllers)
    for hold, removers in scene.removers.items():
        for controller in {one.controllers[0] for one in removers if len(one.controllers) == 1} & present:
            held.setdefault(controller.workload.ref, Counter())[hold.type] += hold.objects
    needed = [pod for backend in scene.backends.values() for pod in backend.pods]
    needed += [pod for pod in scene.pods.values() if not pod.mould.owner]
    for ref in sorted({*held, *(pod.mould.keeper or pod.ref for pod in needed)}):
        if ref.type != NODES:
            waiting = [
                Effect(
                    FINALIZER_STUCK.name,
                    type_.ref(),
                    f"{number:,} {type_} could not finish deleting until it is back.",
                    lasting=False,
                    likely=True,
                    objects=number,
                )
                for type_, number in held.get(ref, Counter()).most_common()
            ]
            yield Step(Action.STOP, scene.title(ref), frozenset((ref,))), waiting
    for node in sorted({pod.node for pod in scene.pods.values()} - {""}):
        yield Step(Action.LOSE, f"Node {node}", frozenset((NODES.ref("", node),))), []


def _rank(forecast: Forecast) -> tuple[object, ...]:
    effects = forecast.effects
    blocks = any(one.kind == "webhook_blocking" for one in effects)
    serves = any(one.kind != FINALIZER_STUCK.name for one in effects)
    return not forecast.lasting, not blocks, not serves, -sum(one.objects for one in effects), forecast.title
