"""The series on informers, types and API groups."""

from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import TYPE, Metric, Sample, Section, Source, Unhealthy, marked
from kube_vitals.subjects.informers import kinds
from kube_vitals.subjects.types.state import TypeSignal

SECTION = Section(
    "Informers",
    "`source` is `inflight` or `audit` (a real controller, named by its user; never both for one informer), "
    "`self` (the exporter's metadata informer) or `probe` (a full list, by `--informer.probe`).",
)

_INFORMER = ("source", "controller", *TYPE)

INFORMER_SYNC_DURATION = Metric(
    "informer_sync_duration_seconds",
    "gauge",
    _INFORMER,
    "Time that the last completed sync took, failed attempts included. "
    "Source self lists metadata only, and so understates a controller's time.",
)
INFORMER_SYNCED = Metric(
    "informer_synced", "gauge", _INFORMER, "1 when listed and watching, 0 while loading, trying or failing."
)
INFORMER_SYNCS = Metric(
    "informer_syncs_total", "counter", _INFORMER, "Completed syncs. A fast rise is a crash loop or a relist storm."
)
INFORMER_FAILING = Metric(
    "informer_failing",
    "gauge",
    (*_INFORMER, "reason"),
    "1 while the last attempt failed. "
    "Reasons: forbidden, not_found, conversion, unavailable, throttled, timeout, other.",
)
INFORMER_SYNC_FAILURES = Metric(
    "informer_sync_failures_total",
    "counter",
    (*_INFORMER, "reason"),
    "Failed attempts to list or watch. Each reason appears on first use.",
)
INFORMER_EXPECTED = Metric("informer_expected", "gauge", _INFORMER, "1 for a type named by --informer.expect.")
RESOURCE_OBJECTS = Metric("resource_objects", "gauge", TYPE, "Objects that a full informer must load, where known.")
RESOURCE_SIZE = Metric(
    "resource_size_bytes",
    "gauge",
    TYPE,
    "Bytes that a full informer must load: measured by --informer.probe, else the API server's estimate (1.34+).",
)
RESOURCE_WATCH_LIST_DURATION = Metric(
    "resource_watch_list_duration_seconds",
    "gauge",
    TYPE,
    "Mean time of the last hour's streaming lists, as the API server timed them, for all clients together.",
)
API_GROUP_AVAILABLE = Metric(
    "api_group_available", "gauge", ("group", "version"), "0 while discovery of the group version is stale or failing."
)


def sources(vitals: Vitals) -> Iterator[Source]:
    if "informers" in vitals.settings.collectors:
        yield "discovery", samples(vitals)


def samples(vitals: Vitals) -> Iterator[Sample]:
    signal, slow_from = vitals.of(TypeSignal), kinds.INFORMER_SYNC_SLOW.limit(vitals.settings, "longerThan")
    for source, controller, type_, state in sorted(vitals.informer_rows(), key=lambda row: row.state.synced):
        labels = (source, controller, *type_)
        yield INFORMER_SYNCED, marked(labels, not state.synced), state.synced
        yield INFORMER_SYNCS, labels, state.syncs
        if state.duration is not None:
            yield INFORMER_SYNC_DURATION, marked(labels, state.duration > slow_from), state.duration
        if state.failure:
            yield INFORMER_FAILING, Unhealthy((*labels, state.failure.reason)), 1
        for reason, count in state.failures.items():
            yield INFORMER_SYNC_FAILURES, (*labels, reason), count
        if source == "self" and type_ in signal.expected:
            yield INFORMER_EXPECTED, Unhealthy(labels), 1
    for metric, values in (
        (RESOURCE_OBJECTS, signal.objects()),
        (RESOURCE_SIZE, signal.sizes()),
        (RESOURCE_WATCH_LIST_DURATION, signal.watch_list_seconds()),
    ):
        yield from ((metric, type_, value) for type_, value in values.items())
    if signal.discovery and not signal.discovery_failure:
        yield from ((API_GROUP_AVAILABLE, pair, available) for pair, available in signal.discovery.available.items())
