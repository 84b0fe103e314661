"""The series on what controllers load, and on how much of the control plane shows it."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import TYPE, WORKLOAD, Metric, Sample, Section, Source
from kube_vitals.subjects.loads.memory import controller_loads, needed_for
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.types.state import TypeSignal

SECTION = Section(
    "Controllers' loads",
    "From the API servers' lists of requests in flight. The syncs themselves are the informer series with "
    '`source="inflight"`.',
)

_LARGEST_TYPES = 3

CONTROLLER_LOAD = Metric(
    "controller_load_bytes",
    "gauge",
    (*WORKLOAD, *TYPE),
    "Present size of each of the three largest types that the controller was seen to load from all namespaces.",
)
CONTROLLER_MEMORY_NEEDED = Metric(
    "controller_memory_needed_bytes",
    "gauge",
    (*WORKLOAD, "bound"),
    "Estimate of the peak memory that the controller needs for the types that it was seen to load. Bounds: low, high.",
)
API_SERVERS_KNOWN = Metric("inflight_apiservers_known", "gauge", (), "API servers that are known to exist.")
API_SERVERS_READ = Metric(
    "inflight_apiservers_read",
    "gauge",
    (),
    "API servers whose requests in flight are read. 0 means not covered, and raises no alert.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    if signal := vitals.get(LoadSignal):
        yield "discovery", samples(vitals, signal)


def samples(vitals: Vitals, signal: LoadSignal) -> Iterator[Sample]:
    yield API_SERVERS_KNOWN, (), signal.servers.known
    yield API_SERVERS_READ, (), signal.servers_read
    for load in controller_loads(signal, vitals.of(TypeSignal).sizes()):
        workload = load.controller.workload
        for each in load.types[:_LARGEST_TYPES]:
            yield CONTROLLER_LOAD, (*workload, *each.type), each.stored_bytes
        for bound, needed in needed_for(load.types)._asdict().items():
            yield CONTROLLER_MEMORY_NEEDED, (*workload, bound), needed
