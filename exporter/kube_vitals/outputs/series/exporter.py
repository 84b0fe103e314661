"""The series on the exporter itself."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from kube_vitals import __version__
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import Metric, Sample, Section
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.server.state import ApiServers

SECTION = Section(
    "The exporter", "`input_up` is the one to trust first: where it is 0, the other series are incomplete."
)

INPUT_UP = Metric(
    "input_up",
    "gauge",
    ("input",),
    "0 while the exporter is blind to an input; absent if it is switched off. "
    "Inputs: discovery, leases, webhooks, finalizers, controllers, apiserver_metrics, audit. "
    "The input diagnosis appears only while a fault in kube-vitals, or a cap, loses findings or alerts.",
)
REFUSALS = Metric("refusals_total", "counter", ("limit",), "Input refused for passing a stated limit.")
BUILD_INFO = Metric("build_info", "gauge", ("version",), "1, with the exporter's version.")
API_REQUESTS = Metric(
    "api_requests_total",
    "counter",
    ("verb", "code"),
    "The exporter's own requests to the API server. The code is error where there was no answer.",
)
APISERVER_PROCESSES_SEEN = Metric(
    "apiserver_processes_seen", "gauge", (), "API server processes whose counters were read recently."
)
TASKS = Metric("tasks", "gauge", (), "The exporter's running tasks: about one for each watch.")
TASK_CRASHES = Metric(
    "task_crashes_total",
    "counter",
    ("task",),
    "Tasks that ended in a fault of kube-vitals's own, and were started again. The log has the details.",
)


class Activity(NamedTuple):
    """Live views of what the exporter itself does."""

    requests: Mapping[tuple[str, str], int]
    refusals: Mapping[str, int]
    tasks: Callable[[], int]


def samples(vitals: Vitals, activity: Activity) -> Iterator[Sample]:
    yield BUILD_INFO, (__version__,), 1
    yield TASKS, (), activity.tasks()
    yield from ((TASK_CRASHES, (task,), count) for task, count in vitals.task_crashes.items())
    yield from ((API_REQUESTS, labels, count) for labels, count in activity.requests.items())
    signals = (vitals.get(AuditSignal), vitals.get(LoadSignal))
    for refusals in (activity.refusals, *(signal.refusals for signal in signals if signal)):
        yield from ((REFUSALS, (limit,), count) for limit, count in refusals.items())
    if servers := vitals.get(ApiServers):
        yield APISERVER_PROCESSES_SEEN, (), len(servers.processes())
