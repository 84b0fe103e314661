"""The list of every metric. The manual's table is generated from it."""

from types import ModuleType

from kube_vitals.assembly import PARTS
from kube_vitals.model.metrics import PREFIX as PREFIX
from kube_vitals.model.metrics import SERIES_DROPPED, Metric, Section
from kube_vitals.outputs.series import alerts, exporter, findings


def _declared(module: ModuleType) -> list[Metric]:
    return [value for value in vars(module).values() if isinstance(value, Metric)]


_OF_SUBJECTS = (part.metrics for part in PARTS if part.metrics)

SECTIONS: dict[Section, list[Metric]] = {
    module.SECTION: _declared(module) for module in (alerts, findings, *_OF_SUBJECTS, exporter)
}
SECTIONS[exporter.SECTION].append(SERIES_DROPPED)
ALL = tuple(metric for declared in SECTIONS.values() for metric in declared)
