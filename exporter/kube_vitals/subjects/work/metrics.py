"""The series on controllers' work."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import TYPE, WORKLOAD, Metric, Sample, Section, Source
from kube_vitals.subjects.work.state import WorkSignal
from kube_vitals.subjects.work.verdicts import judge_work

SECTION = Section("Controllers' work", "A type has these series only while any of its objects fails.")

CONTROLLER_OBJECTS = Metric(
    "controller_objects", "gauge", (*WORKLOAD, *TYPE), "Its objects of the type, less the suspended ones."
)
CONTROLLER_FAILING_OBJECTS = Metric(
    "controller_failing_objects",
    "gauge",
    (*WORKLOAD, *TYPE),
    "Those whose conditions or Warning Events say that reconciling them fails, for any reason.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "controllers", samples(vitals.of(WorkSignal))


def samples(signal: WorkSignal) -> Iterator[Sample]:
    for controller, own in judge_work(signal).tallies.items():
        for type_, tally in own.items():
            yield CONTROLLER_OBJECTS, (*controller.workload, *type_), tally.objects
            yield CONTROLLER_FAILING_OBJECTS, (*controller.workload, *type_), len(tally.failed)
