"""The two text formats. prometheus-client checks and escapes every label name anew, which makes it ten times slower.

A test keeps this output equal to the library's.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from prometheus_client.utils import floatToGoString

from kube_vitals.model.histogram import Histogram
from kube_vitals.outputs.series.declaration import PREFIX, Metric

Values = Mapping[tuple[str, ...], float | Histogram]

_number = lru_cache(1024)(floatToGoString)


def render(snapshot: Mapping[Metric, Values], *, openmetrics: bool) -> bytes:
    """OpenMetrics still needs its closing line."""
    return b"".join("".join(_family(*entry, openmetrics)).encode() for entry in snapshot.items() if entry[1])


def _family(metric: Metric, series: Values, openmetrics: bool) -> Iterator[str]:
    name = PREFIX + metric.name
    family = name.removesuffix("_total") if openmetrics else name
    explanation = _escaped(metric.help) if openmetrics else metric.help
    yield f"# HELP {family} {explanation}\n# TYPE {family} {metric.kind}\n"
    pairs = sorted((label, f'{label}="{{{place}}}"') for place, label in enumerate(metric.labels))
    plain = _template(pairs)
    bucket = _template(sorted([*pairs, ("le", f'le="{{{len(pairs)}}}"')]))
    for labels, value in series.items():
        # The collector has spelt out line breaks already.
        if '"' in (joined := "".join(labels)) or "\\" in joined:
            labels = tuple(map(_escaped, labels))
        if isinstance(value, Histogram):
            for bound, count in value.cumulative():
                yield f"{name}_bucket{bucket.format(*labels, _number(bound))} {_number(count)}\n"
            yield f"{name}_count{plain.format(*labels)} {_number(value.count)}\n"
            yield f"{name}_sum{plain.format(*labels)} {_number(value.sum)}\n"
        else:
            yield f"{name}{plain.format(*labels)} {_number(value)}\n"


def _template(pairs: list[tuple[str, str]]) -> str:
    return "{{" + ",".join(pair for _, pair in pairs) + "}}" if pairs else ""


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
