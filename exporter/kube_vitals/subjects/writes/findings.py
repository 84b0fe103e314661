"""Findings on writes. Those of one writer, or of one pair, are told together."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.engine.detection import Detection, Survey
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.writes import kinds, wording
from kube_vitals.subjects.writes.state import WriteSignal
from kube_vitals.subjects.writes.verdicts import Fight, Loop, RefusedLoop, Runaway, WriteVerdicts, judge_writes

# One misconfigured pair of controllers may fight over every object of a type.
_MOST_FIGHTS_OF_A_PAIR = 5


def _verdicts(survey: Survey) -> WriteVerdicts:
    return judge_writes(survey.of(WriteSignal))


def fights(survey: Survey) -> Iterator[Detection[Fight]]:
    by_pair = grouped((tuple(side.manager for side in each.sides), each) for each in survey.once(_verdicts).fights)
    for managers, alike in by_pair.items():
        for fight in alike[:_MOST_FIGHTS_OF_A_PAIR]:
            ref = fight.object
            yield Detection(
                kinds.OBJECT_CONTESTED,
                ref,
                fight,
                partial(wording.of_fight, survey, fight, len(alike) - 1),
                fight.rounds.since,
                group=f"fights/{'+'.join(dict.fromkeys(managers))}",
                alerted=[AlertSubject.of_type(ref.type, namespace=ref.namespace, name=ref.name)],
            )


def loops(survey: Survey) -> Iterator[Detection[Loop]]:
    by_culprit = grouped((_culprit(each.controller, each.object.type), each) for each in survey.once(_verdicts).loops)
    for (ref, alerted), alike in by_culprit.items():
        words, since = partial(wording.of_loops, survey, alike), min(each.since for each in alike)
        yield Detection(kinds.WRITE_LOOP, ref, alike[0], words, since, alerted=[alerted])


def runaways(survey: Survey) -> Iterator[Detection[Runaway]]:
    found = sorted(survey.once(_verdicts).runaways, key=lambda each: (*each.family[:2], each.family.owner.name))
    for (ref, alerted), alike in grouped((_culprit(each.controller, each.family.type), each) for each in found).items():
        words, since = partial(wording.of_runaways, survey, alike), min(each.growth.since for each in alike)
        yield Detection(kinds.RUNAWAY_CREATION, ref, alike[0], words, since, alerted=[alerted])


def refused_writes(survey: Survey) -> Iterator[Detection[RefusedLoop]]:
    for refused in survey.once(_verdicts).refused:
        type_, verb, code = refused.what
        # The controller may become known at any time, and that must not make it another finding or another alert.
        yield Detection(
            kinds.WRITE_LOOP,
            _culprit(refused.controller, type_)[0],
            refused,
            partial(wording.of_refusals, survey, refused),
            refused.run.since,
            subject=type_.ref(),
            qualifier=f"{verb} {code}",
            alerted=[AlertSubject.of_type(type_)],
        )


DETECTORS = (fights, loops, runaways, refused_writes)


def _culprit(controller: Controller | None, type_: ResourceType) -> tuple[ObjectRef, AlertSubject]:
    if controller:
        return controller.workload.ref, AlertSubject.of_workload(*controller.workload)
    return type_.ref(), AlertSubject.of_type(type_)
