"""The list of every metric. docs/metrics.md is generated from it."""

from types import ModuleType

from kube_vitals import registry
from kube_vitals.outputs.series import alerts, exporter, findings
from kube_vitals.outputs.series.declaration import PREFIX as PREFIX
from kube_vitals.outputs.series.declaration import Metric, Section


def _declared(module: ModuleType) -> list[Metric]:
    return [value for value in vars(module).values() if isinstance(value, Metric)]


_OF_SIGNALS = filter(None, (registry.part("outputs.series", signal.name) for signal in registry.SIGNALS))
SECTIONS: dict[Section, list[Metric]] = {
    module.SECTION: _declared(module) for module in (alerts, findings, *_OF_SIGNALS, exporter)
}
ALL = tuple(metric for declared in SECTIONS.values() for metric in declared)
