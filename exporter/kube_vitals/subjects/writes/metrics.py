"""The series on writes."""

from collections import Counter
from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import TYPE, WORKLOAD, Metric, Sample, Section, Source
from kube_vitals.subjects.writes.state import WriteSignal
from kube_vitals.subjects.writes.verdicts import judge_writes, write_rates

SECTION = Section("Controllers' writes", "Leases and Events are not counted.")

CONTROLLER_WRITE_RATE = Metric(
    "controller_write_rate",
    "gauge",
    WORKLOAD,
    "Estimate of the objects that it created or changed a second, in the last two minutes. Absent if none was seen.",
)
CONTESTED_OBJECTS = Metric("contested_objects", "gauge", TYPE, "Objects that two writers keep changing back and forth.")
LOOPING_OBJECTS = Metric("looping_objects", "gauge", TYPE, "Objects that are rewritten without end.")
REFUSED_WRITE_RATE = Metric(
    "refused_write_rate", "gauge", (*TYPE, "verb", "code"), "Writes refused a second, while that goes on without end."
)


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "controllers", samples(vitals.of(WriteSignal))


def samples(signal: WriteSignal) -> Iterator[Sample]:
    for controller, rate in write_rates(signal).items():
        yield CONTROLLER_WRITE_RATE, controller.workload, round(rate, 3)
    verdicts = judge_writes(signal)
    for metric, found in ((CONTESTED_OBJECTS, verdicts.fights), (LOOPING_OBJECTS, verdicts.loops)):
        yield from ((metric, type_, count) for type_, count in Counter(each.object.type for each in found).items())
    for (type_, verb, code), _, run in verdicts.refused:
        yield REFUSED_WRITE_RATE, (*type_, verb, str(code)), round(run.rate, 3)
