"""The series on deletions."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import TYPE, Metric, Sample, Section, Source, dropped
from kube_vitals.subjects.deletions.state import DeletionSignal

SECTION = Section("Finalizers", "A Namespace's own series carry its name in `namespace`.")

_FINALIZER = (*TYPE, "namespace", "finalizer")

FINALIZER_AGE = Metric(
    "finalizer_age_seconds",
    "gauge",
    _FINALIZER,
    "How long the oldest such object is past its deletionTimestamp. The finalizer is empty for objects with none.",
)
FINALIZER_OBJECTS = Metric(
    "finalizer_objects",
    "gauge",
    _FINALIZER,
    "Objects past their deletionTimestamp, each counted once under each of its finalizers. "
    "Past the cap, series fold into the namespace _other.",
)
FINALIZER_OBJECT_DELETION = Metric(
    "finalizer_object_deletion_timestamp_seconds",
    "gauge",
    (*_FINALIZER, "name"),
    "The deletionTimestamp of the oldest overdue objects, by name. Capped.",
)
NAMESPACE_DELETION_BLOCKED = Metric(
    "namespace_deletion_blocked",
    "gauge",
    ("namespace", "reason"),
    "1 for what holds a terminating Namespace. "
    "Reasons: discovery, content_failure, content_remaining, finalizers_remaining.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    yield "finalizers", samples(vitals.of(DeletionSignal), vitals.clock.now())


def samples(signal: DeletionSignal, now: float) -> Iterator[Sample]:
    overdue = signal.overdue()
    for (type_, namespace, finalizer), tally in overdue.tallies.items():
        yield FINALIZER_AGE, (*type_, namespace, finalizer), max(0, now - tally.oldest_due)
        yield FINALIZER_OBJECTS, (*type_, namespace, finalizer), tally.objects
    for (type_, namespace, finalizer), found in overdue.oldest:
        yield FINALIZER_OBJECT_DELETION, (*type_, namespace, finalizer, found.name), found.due
    for found, blocked_by in signal.terminating_namespaces():
        yield from ((NAMESPACE_DELETION_BLOCKED, (found.name, reason), 1) for reason in blocked_by)
    for metric, series in (
        (FINALIZER_AGE, overdue.folded_series),
        (FINALIZER_OBJECTS, overdue.folded_series),
        (FINALIZER_OBJECT_DELETION, overdue.unnamed_series),
    ):
        yield dropped(metric, series)
