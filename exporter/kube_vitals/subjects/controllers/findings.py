"""Findings on controllers, and on leader-for-life locks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kube_vitals.engine.detection import Detection, Note, Survey
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.engine.gaps import listing
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.resources import NODES
from kube_vitals.subjects.controllers import kinds, wording
from kube_vitals.subjects.controllers.changes import ago
from kube_vitals.subjects.controllers.health import State, looping
from kube_vitals.subjects.controllers.nodes import LostNode
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import DeadHolder, Verdict, verdicts_of
from kube_vitals.subjects.types.findings import large_type
from kube_vitals.subjects.types.state import TypeSignal

# A change is read a moment after it is made, and the deletion of a namespace takes its objects in any order.
_NOTICED_WITHIN = 10.0
_REMOVED_WITHIN = 60.0
_NODE_NOTICED_WITHIN = 900.0


_KINDS = {
    State.OOM_KILLED: kinds.CONTROLLER_OOM_KILLED,
    State.CRASHING: kinds.CONTROLLER_CRASHING,
    State.NOT_RUNNING: kinds.CONTROLLER_NOT_RUNNING,
    State.FORBIDDEN: kinds.CONTROLLER_FORBIDDEN,
    State.STALLED: kinds.CONTROLLER_STALLED,
    State.SCALED_TO_ZERO: kinds.CONTROLLER_SCALED_TO_ZERO,
    State.REMOVED: kinds.CONTROLLER_REMOVED,
}


def verdicts(survey: Survey) -> list[Verdict]:
    """Use it through `survey.once`."""
    return verdicts_of(survey.of(ControllerSignal))


def failing_controllers(survey: Survey) -> Iterator[Detection[Verdict]]:
    for judged in survey.once(verdicts):
        verdict = replace(judged, health=judged.doubt.health) if judged.doubt else judged
        controller, health = verdict.controller, verdict.health
        if kind := _KINDS.get(health.state):
            workload, words = controller.workload, partial(wording.of_controller, survey, verdict)
            detection = Detection(kind, workload.ref, verdict, words, health.since, latent=bool(verdict.doubt))
            detection.alerted = [AlertSubject.of_workload(*workload)]
            if health.reason == "loading" and health.type:
                detection.explains = [large_type(health.type)]
            if health.state is State.REMOVED and health.since:
                detection.earliest = health.since - _REMOVED_WITHIN
            elif health.down or health.parked:
                # Its pods show only their last run, and earlier pods are gone.
                stopped = health.since if health.parked else controller.worked_until
                if health.node:  # its pod still seems Ready for most of a minute
                    stopped = health.since and health.since - _NODE_NOTICED_WITHIN
                elif verdict.doubt and not verdict.doubt.inherited:
                    stopped = health.since
                elif verdict.doubt:
                    stopped = stopped or controller.sound_at
                detection.earliest = stopped - _NOTICED_WITHIN if stopped else controller.record.created
                detection.latest = survey.now
            yield detection


def dead_holders(survey: Survey) -> Iterator[Detection[DeadHolder]]:
    for verdict in survey.once(verdicts):
        for dead in verdict.dead_holders:
            words = partial(wording.of_dead_holder, survey, verdict, dead)
            alerted = [AlertSubject(namespace=dead.lock.namespace, lease=dead.lock.name, lock="configmap")]
            since, earliest = dead.pod.ready_changed, dead.pod.created
            yield Detection(kinds.LOCK_HELD_BY_DEAD_POD, dead.lock, dead, words, since, earliest, alerted=alerted)


def lost_nodes(survey: Survey) -> Iterator[Detection[LostNode]]:
    for node in survey.of(ControllerSignal).lost_nodes.values():
        yield Detection(
            kinds.NODE_LOST, NODES.ref("", node.name), node, partial(wording.of_node, survey, node), node.since
        )


def lesser_troubles(survey: Survey) -> Iterator[Note]:
    for verdict in survey.once(verdicts):
        controller = verdict.controller
        if verdict.health.state is State.RUNNING and (loops := looping(controller, survey.now, verdict.leaders)):
            pods = listing(sorted({loop.pod.name for loop in loops}), 3)
            yield Note(f"{controller.workload} has a pod that works, but {pods} keeps restarting.")
        elif verdict.health.state is State.STARTING:
            runs = [container.last_run for _, container in controller.containers() if not container.init]
            if run := max(filter(None, runs), key=lambda one: one.ended, default=None):
                ended = f"its last run ended {ago(run.ended, survey.now)} with {run.ending}"
                yield Note(f"{controller.workload} has no Ready pod, though it is in no crash loop so far: {ended}.")


def uncovered_types(survey: Survey) -> Iterator[Note]:
    """A role may leave out single types on purpose, as they hold credentials. So only whole groups count."""
    caches = survey.of(TypeSignal).caches
    groups = {type_.group for type_ in caches if is_custom(type_)}
    groups -= {type_.group for type_, own in caches.items() if not all(cache.forbidden for cache in own)}
    for controller in survey.of(ControllerSignal).controllers() if groups else ():
        if own := sorted(groups & controller.rights.reconciled_groups()):
            summary = f"Some objects that {controller.workload} reconciles are not covered"
            advice = f"Unless they hold credentials, add {', '.join(own)} to the chart value rbac.apiGroups."
            alert = AlertSubject.of_workload(*controller.workload)._replace(alert="TypesNotCovered")
            next_step = survey.kubectl("api-resources", f"--api-group={own[0]}")
            yield Note(f"{summary}. {advice}", alert, summary, advice, next_step)


DETECTORS = (failing_controllers, dead_holders, lost_nodes, lesser_troubles, uncovered_types)
