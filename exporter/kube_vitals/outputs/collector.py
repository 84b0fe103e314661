"""The prometheus-client collector. Samples are built anew on each scrape, so what has vanished is gone."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from prometheus_client import ProcessCollector
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from kube_vitals.assembly import switched_on
from kube_vitals.engine.findings import Report
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.histogram import Histogram
from kube_vitals.model.metrics import PREFIX, SERIES_DROPPED, Metric, Source, Unhealthy
from kube_vitals.model.text import printable
from kube_vitals.outputs import metrics
from kube_vitals.outputs.latest import LatestReport
from kube_vitals.outputs.series import alerts, exporter, findings
from kube_vitals.outputs.series.exporter import Activity as Activity

log = logging.getLogger(__name__)

MAX_SERIES_PER_METRIC = 10_000
_bound_label: Callable[[float], str] = cache(floatToGoString)
_PROCESS = ProcessCollector(registry=None)
_Values = dict[tuple[str, ...], float | Histogram]


@dataclass(frozen=True)
class Snapshot(Collector):
    """It shares nothing with the signals, so any thread may read it."""

    values: dict[Metric, _Values]
    owner_labels: tuple[str, ...]

    def collect(self) -> Iterator[Family]:
        yield from (_family(metric, series, self.owner_labels) for metric, series in self.values.items() if series)
        yield from _PROCESS.collect()


class VitalsCollector(Collector):
    def __init__(self, vitals: Vitals, activity: Activity) -> None:
        self.latest = LatestReport(vitals)
        self._vitals = vitals
        self._activity = activity
        self._capped: set[Metric] = set()

    def collect(self) -> Iterator[Family]:
        return self.snapshot(self.latest.get()).collect()

    def snapshot(self, report: Report) -> Snapshot:
        values: dict[Metric, _Values] = {metric: {} for metric in metrics.ALL}
        inputs = self._vitals.inputs()
        input_of: dict[Metric, str] = {}
        for input_name, source in self._sources(report):
            try:
                for metric, labels, value in list(source):
                    input_of[metric] = input_name
                    values[metric][_as_text(labels)] = value.copy() if isinstance(value, Histogram) else value
            except Exception:
                log.exception("a collector failed", extra={"fields": {"input": input_name}})
                inputs[input_name] = False
        if "diagnosis" not in inputs and "diagnosis" in report.inputs:
            inputs["diagnosis"] = False
        for metric, input_name in input_of.items():
            if any(isinstance(labels, Unhealthy) for labels in self._cap(metric, values)):
                inputs[input_name] = False
        values[exporter.INPUT_UP] = {(name,): up for name, up in inputs.items()}
        return Snapshot(values, tuple(self._vitals.settings.owner_labels))

    def _sources(self, report: Report) -> Iterator[Source]:
        for part in switched_on(self._vitals):
            if part.metrics:
                yield from part.metrics.sources(self._vitals)
        yield "diagnosis", alerts.samples(self._vitals, report)
        yield "diagnosis", findings.samples(report)
        yield "discovery", exporter.samples(self._vitals, self._activity)

    def _cap(self, metric: Metric, values: dict[Metric, _Values]) -> list[tuple[str, ...]]:
        """Returns what it dropped."""
        series = values[metric]
        first = next(iter(series.values()), 0)
        width = len(first.cumulative()) + 2 if isinstance(first, Histogram) else 1
        room = MAX_SERIES_PER_METRIC // width
        if len(series) <= room:
            self._capped.discard(metric)
            return []
        ranked = sorted(series, key=lambda labels: not isinstance(labels, Unhealthy))
        values[metric] = {labels: series[labels] for labels in ranked[:room]}
        values[SERIES_DROPPED][(PREFIX + metric.name,)] = (len(series) - room) * width
        if metric not in self._capped:
            self._capped.add(metric)
            log.warning("too many series", extra={"fields": {"metric": metric.name, "limit": MAX_SERIES_PER_METRIC}})
        return ranked[room:]


def _as_text(labels: tuple[str, ...]) -> tuple[str, ...]:
    """Whoever writes an object chooses some of these values, and they end up in terminals and chat."""
    return labels if "".join(labels).isprintable() else type(labels)(map(printable, labels))


def _family(metric: Metric, series: _Values, owner_labels: tuple[str, ...]) -> Family:
    name = PREFIX + metric.name
    if metric.kind == "histogram":
        histograms = HistogramMetricFamily(name, metric.help, labels=metric.labels)
        for labels, value in series.items():
            assert isinstance(value, Histogram)
            buckets = [(_bound_label(bound), count) for bound, count in value.cumulative()]
            histograms.add_metric(labels, buckets, value.sum)
        return histograms
    family = (CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily)(
        name, metric.help, labels=metric.labels
    )
    for labels, value in series.items():
        assert not isinstance(value, Histogram)
        if metric.sparse:
            named = zip(metric.labels + owner_labels, labels, strict=False)
            family.add_sample(name, {label: text for label, text in named if text}, float(value))
        else:
            family.add_metric(labels, float(value))
    return family
