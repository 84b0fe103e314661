"""The series on controllers."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import TYPE, WORKLOAD, Metric, Sample, Section, Source, Unhealthy, marked
from kube_vitals.model.resources import LOCK_KINDS
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.pods import EXIT_REASONS
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import Verdict, verdicts_of

SECTION = Section(
    "Controllers",
    "[Signals](signals.md#controllers) says what counts as a controller, and lists the states and reasons.",
)

CONTROLLER_INFO = Metric("controller_info", "gauge", (*WORKLOAD, "service_account"), "1 for each controller.")
CONTROLLER_STATE = Metric(
    "controller_state",
    "gauge",
    (*WORKLOAD, "state"),
    f"1 for the current one of {', '.join(State)}. The others have no series.",
)
CONTROLLER_RESTARTS = Metric(
    "controller_restarts_total",
    "counter",
    (*WORKLOAD, "reason"),
    "Restarts of its containers since the exporter started, whichever pod they were in. "
    f"Reasons: {', '.join(EXIT_REASONS)}.",
)
CONTROLLER_MEMORY_LIMIT = Metric(
    "controller_memory_limit_bytes",
    "gauge",
    WORKLOAD,
    "The memory limit of the container that was last killed for memory, else of its largest. Absent with no limit.",
)
CONTROLLER_FAILURE = Metric(
    "controller_failure_info",
    "gauge",
    (*WORKLOAD, "reason", *TYPE, "failing_pod"),
    "1 while it fails, with the recognised reason and, where there is one, the type and the pod concerned.",
)
CONTROLLER_FAILURE_RESTARTS = Metric(
    "controller_failure_restarts", "gauge", WORKLOAD, "While it keeps crashing, the restart count of that container."
)
CONTROLLER_FAILURE_RUN = Metric(
    "controller_failure_run_seconds", "gauge", WORKLOAD, "While it keeps crashing, how long its last run lasted."
)
CONTROLLER_LOCK = Metric(
    "controller_lock_info",
    "gauge",
    (*WORKLOAD, "lock_namespace", "lease", "lock"),
    "1 for each leader lock that it holds or last held.",
)
CONTROLLER_WEBHOOK = Metric(
    "controller_webhook_info", "gauge", (*WORKLOAD, "webhook", "phase"), "1 for each webhook that its pods serve."
)
CONTROLLER_FINALIZER_OBJECTS = Metric(
    "controller_finalizer_objects",
    "gauge",
    (*WORKLOAD, *TYPE, "finalizer"),
    "Objects in deletion that carry a finalizer which is likely its own.",
)
LOCK_HELD_BY_DEAD_POD = Metric(
    "lock_held_by_dead_pod",
    "gauge",
    ("namespace", "lease", "lock", "dead_pod"),
    "1 for a leader-for-life lock whose owner has ended or is on a lost node, while another pod waits for it.",
)

# Some finalizers embed an object's name.
_MOST_FINALIZERS = 20


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "controllers", samples(vitals.of(ControllerSignal))


def samples(signal: ControllerSignal) -> Iterator[Sample]:
    for verdict in verdicts_of(signal):
        controller, workload = verdict.controller, tuple(verdict.controller.workload)
        yield CONTROLLER_INFO, (*workload, controller.record.account), 1
        yield CONTROLLER_STATE, marked((*workload, verdict.health.state), bool(verdict.health.reason)), 1
        if not controller.removed:
            yield from ((CONTROLLER_RESTARTS, (*workload, why), controller.restarts[why]) for why in EXIT_REASONS)
            if limit := controller.memory_limit:
                yield CONTROLLER_MEMORY_LIMIT, workload, limit
        yield from _failure(verdict, workload)
        yield from _owned(verdict, workload)


def _failure(verdict: Verdict, workload: tuple[str, ...]) -> Iterator[Sample]:
    health = verdict.health
    if health.reason:
        pod = health.pod.name if health.pod else ""
        yield CONTROLLER_FAILURE, (*workload, health.reason, *(health.type or ("", "")), pod), 1
    if health.run and health.container:
        yield CONTROLLER_FAILURE_RESTARTS, workload, health.container.restarts
        yield CONTROLLER_FAILURE_RUN, workload, health.run.seconds
    for lock, dead, _ in verdict.dead_holders:
        yield LOCK_HELD_BY_DEAD_POD, Unhealthy((lock.namespace, lock.name, LOCK_KINDS[lock.type], dead.name)), 1


def _owned(verdict: Verdict, workload: tuple[str, ...]) -> Iterator[Sample]:
    for lock in verdict.locks:
        yield CONTROLLER_LOCK, (*workload, lock.ref.namespace, lock.ref.name, LOCK_KINDS[lock.ref.type]), 1
    for webhook in verdict.webhooks:
        yield CONTROLLER_WEBHOOK, (*workload, webhook.id.name, webhook.id.phase), 1
    for hold in sorted(verdict.holds, key=lambda hold: -len(hold.objects))[:_MOST_FINALIZERS]:
        yield CONTROLLER_FINALIZER_OBJECTS, (*workload, *hold.type, hold.finalizer), len(hold.objects)
