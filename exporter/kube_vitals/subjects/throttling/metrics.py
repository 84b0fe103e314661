"""The series on flow control."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import WORKLOAD, Metric, Sample, Section, Source
from kube_vitals.subjects.throttling.state import ThrottlingSignal

SECTION = Section("Flow control", "From the API servers' lists of requests in flight.")

CONTROLLER_QUEUE_WAIT = Metric(
    "controller_queue_wait_seconds",
    "gauge",
    (*WORKLOAD, "priority_level"),
    "The longest that a request of its was seen to wait for a seat. Present only while the level is full.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "controllers", samples(vitals.of(ThrottlingSignal))


def samples(signal: ThrottlingSignal) -> Iterator[Sample]:
    for controller, level, waits in signal.throttled():
        yield CONTROLLER_QUEUE_WAIT, (*controller.workload, level.name), round(waits.longest, 3)
