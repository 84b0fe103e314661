"""Findings on controllers whose work fails, and on what a running controller has lost."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kube_vitals.engine.detection import Detection, Note, Survey, incident_name
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.findings import verdicts
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.losses import felt_losses, lost_types
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING
from kube_vitals.subjects.work import kinds, wording
from kube_vitals.subjects.work.state import WorkSignal
from kube_vitals.subjects.work.verdicts import Failing, WorkVerdicts, judge_work


class LostType(NamedTuple):
    """A CRD that was deleted under a running controller, which has suffered since."""

    controller: Controller
    type: ResourceType


def work_verdicts(survey: Survey) -> WorkVerdicts:
    """Use it through `survey.once`."""
    return judge_work(survey.of(WorkSignal))


def failing_work(survey: Survey) -> Iterator[Detection[Failing]]:
    failing = survey.once(work_verdicts).failing
    for verdict in survey.once(verdicts) if failing else ():
        # Conditions stay as they were when their controller stops.
        if (found := failing.get(verdict.controller)) and not (verdict.health.down or verdict.health.parked):
            workload, words = found.controller.workload, partial(wording.of_failing, survey, found)
            alerted = [AlertSubject.of_workload(*workload)]
            yield Detection(kinds.CONTROLLER_FAILING, workload.ref, found, words, found.since, alerted=alerted)


def losses(survey: Survey) -> Iterator[Detection[LostType] | Note]:
    deleted = survey.of(ControllerSignal).types.deleted
    for verdict in survey.once(verdicts):
        controller, health = verdict.controller, verdict.health
        if health.down or health.parked or not (deleted or controller.lost_rights):
            continue
        suffers = health.state in (State.FAILING, State.STALLED, State.FORBIDDEN)
        if (rights := felt_losses(controller)) and not suffers:
            yield Note(wording.of_lost_rights(survey, controller, rights))
        for type_, at in sorted(lost_types(controller, deleted, survey.now).items()):
            if not (suffers and _could_explain(at, health.since)):
                yield Note(wording.of_deleted_type(survey, controller, type_, at))
                continue
            user, workload = controller.user, controller.workload
            yield Detection(
                INFORMER_NOT_SYNCING,
                type_.ref(),
                LostType(controller, type_),
                partial(wording.of_lost_type, survey, controller, type_, at),
                at,
                qualifier=user,
                group=incident_name(workload.ref),
                alerted=[
                    AlertSubject.of_type(type_, source="discovery", controller=user, namespace=workload.namespace)
                ],
            )


DETECTORS = (failing_work, losses)


def _could_explain(noticed: float, trouble_began: float | None) -> bool:
    """A deletion is noticed at the next discovery."""
    return trouble_began is not None and trouble_began > noticed - 30
