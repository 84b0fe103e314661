"""How a metric is declared."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kube_vitals.model.histogram import Histogram

PREFIX = "kubevitals_"


@dataclass(frozen=True, eq=False)
class Metric:
    """`name` is as exposed, without the prefix."""

    name: str
    kind: Literal["gauge", "counter", "histogram"]
    labels: tuple[str, ...]
    help: str
    # Its empty labels are left out, and a sample may go on with the values of --owner-labels.
    sparse: bool = False


class Unhealthy(tuple[str, ...]):
    """The label values of a series that an alert may need now. A cap drops these last, and then shows blindness."""

    __slots__ = ()


def marked(labels: tuple[str, ...], unhealthy: object) -> tuple[str, ...]:
    return Unhealthy(labels) if unhealthy else labels


# What a collector yields: the metric, its label values in the declared order, and the value.
Sample = tuple[Metric, tuple[str, ...], float | Histogram]

# Samples, with the input that is called down if making them fails.
Source = tuple[str, Iterable[Sample]]


class Section(NamedTuple):
    """A part of the manual's table of metrics."""

    title: str
    remark: str


TYPE = ("group", "resource")
LEASE = ("namespace", "lease", "lock")
WORKLOAD = ("namespace", "workload_kind", "workload")


SERIES_DROPPED = Metric("series_dropped", "gauge", ("metric",), "Series left out of this scrape, or folded, by a cap.")


def dropped(metric: Metric, series: int) -> Sample:
    return SERIES_DROPPED, (PREFIX + metric.name,), series
