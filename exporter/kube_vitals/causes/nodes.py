"""What a lost node explains, and what a node without a network does."""

from collections.abc import Iterator

from kube_vitals.causes.controller_index import finding_on
from kube_vitals.engine.detection import Link, Survey
from kube_vitals.model.resources import PODS
from kube_vitals.subjects.controllers.deadlocks import awaits_network
from kube_vitals.subjects.controllers.nodes import LostNode, stranded
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import DeadHolder
from kube_vitals.subjects.deletions.state import Deletion


def lost_nodes(survey: Survey) -> Iterator[Link]:
    """A node counts as lost only a while after it has gone, so its effects may be the older."""
    nodes = {found.about.name: found for found in survey.detected(LostNode)}
    if not nodes:
        return
    for controller, effect in survey.once(finding_on).items():
        health = effect.about.health
        if health.node and health.pod:
            yield Link(nodes[health.node.name], effect, f"its pod {health.pod.name} is on that node", cascade=True)
        elif health.reason == "starting" and effect.about.doubt and effect.about.doubt.inherited:
            for pod in stranded(controller.pods or [], survey.of(ControllerSignal).lost_nodes):
                yield Link(nodes[pod.node], effect, f"its earlier pod {pod.name} is on that node", cascade=True)
    for dead in survey.detected(DeadHolder):
        if dead.about.node:
            yield Link(nodes[dead.about.node.name], dead, "the lock's owner is on that node", cascade=True)
    node_of = {pod: found for found in nodes.values() for pod in found.about.pods}
    for deletion in survey.detected(Deletion):
        if deletion.about.type == PODS and not deletion.about.objects[0].finalizers:
            on = [found for pod in deletion.about.objects if (found := node_of.get((pod.namespace, pod.name)))]
            for node in set(on) if len(on) == len(deletion.about.objects) else ():
                yield Link(node, deletion, "a pod goes only once its node confirms that it has stopped")


def missing_network(survey: Survey) -> Iterator[Link]:
    waiting = [found for found in survey.once(finding_on).values() if awaits_network(found.about.health)]
    for cause in (found for found in waiting if found.about.health.deadlock):
        for effect in (found for found in waiting if not found.about.health.deadlock):
            yield Link(cause, effect, "its pod waits for a node with a network too", likely=True)
