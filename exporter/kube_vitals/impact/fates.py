"""A pod's fate in words, and what would change it."""

from kube_vitals.impact import blocking
from kube_vitals.impact.effects import Precaution, Stage
from kube_vitals.impact.outage import Fate, Outage, Why
from kube_vitals.impact.scene import Action
from kube_vitals.subjects.controllers.workloads import REPLICATED


def explained(outage: Outage, fate: Fate) -> str:
    """Completes "It would be down"."""
    pod, scene = fate.pod, outage.scene
    if pod is None:
        return ", as its Service goes"
    keeper = scene.title(pod.mould.keeper or pod.ref)
    if fate.blocker:
        own = pod in scene.backends[fate.blocker.service].pods if fate.blocker.service else False
        blocker = f"{'its own' if own else 'the'} {blocking.title(fate.blocker)}"
        if fate.plugin:
            return (
                f", in a deadlock: no node is left for {keeper}, and no new node would get a network, as {blocker} "
                f"blocks the pods of the network plug-in, {scene.title(fate.plugin.ref)}"
            )
        if fate.blocker.service in outage.unserved:
            return f", in a deadlock that does not heal: {blocker} blocks the new pods of {keeper}"
        return f": {blocker} is down already, and blocks the new pods of {keeper}"
    return {
        Why.REPLACED: f" until a new pod of {keeper} is Ready",
        Why.NO_ROOM: f" until a node is added or returns: no other node takes the pods of {keeper}",
        Why.STRANDED: f": {keeper} does not replace {pod.name} while that is on a lost node",
        Why.ALONE: f": nothing replaces the pod {pod.namespace}/{pod.name}",
        Why.DELETED: f", as {keeper} goes",
    }[fate.why]


def is_a_guess(fate: Fate) -> bool:
    """An autoscaler may add a node."""
    return fate.why is Why.NO_ROOM and not fate.plugin


def precautions(outage: Outage, fate: Fate) -> tuple[Precaution, ...]:
    pod, scene, step = fate.pod, outage.scene, outage.step
    if pod is None or fate.why is Why.DELETED:
        return ()
    ref = pod.mould.keeper or pod.ref
    keeper = scene.title(ref)
    if fate.why is Why.NO_ROOM:
        return (Precaution(Stage.REPAIR, f"Add a node that takes the pods of {keeper}, and wait until it is Ready."),)
    if fate.blocker and fate.blocker.service not in outage.unserved:
        return (Precaution(Stage.REPAIR, f"Get the {blocking.title(fate.blocker)} working again."),)
    if fate.blocker and step.action is Action.STOP:
        advice = f"Exempt the namespace {pod.namespace} from the {blocking.title(fate.blocker)}."
        return (Precaution(Stage.REPAIR, advice),)
    if step.action is Action.DRAIN and ref.type == REPLICATED["Deployment"]:
        # A rolling restart starts the new pod while the old one still serves.
        name = f"deployment/{ref.name}", "-n", ref.namespace
        commands = ("cordon", *sorted(step.nodes)), ("rollout", "restart", *name), ("rollout", "status", *name)
        advice = f"Cordon the nodes, and get a pod of {keeper} Ready on another while the old one still runs."
        return (Precaution(Stage.REPAIR, advice, commands),)
    if step.action is Action.STOP:
        return ()
    where = " on another node" if step.nodes else ""
    return (Precaution(Stage.REPAIR, f"Get a second pod of {keeper} Ready{where}."),)
