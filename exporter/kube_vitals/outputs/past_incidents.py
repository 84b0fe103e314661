"""Incidents that were listed and no longer are, so that an old link can say what became of its incident."""

from typing import NamedTuple

from kube_vitals.engine.findings import Report
from kube_vitals.model.resources import ResourceType

_REMEMBERED = 300


class PastIncident(NamedTuple):
    root_id: str
    root_type: ResourceType
    summary: str
    # Unix time of the last report that listed it.
    last_seen: float


class PastIncidents:
    def __init__(self) -> None:
        # By name, the longest gone first.
        self.gone: dict[str, PastIncident] = {}
        self._listed: dict[str, tuple[str, ResourceType, str]] = {}
        self._listed_at = 0.0

    def observe(self, report: Report) -> None:
        listed = {each.name: (each.root.id, each.root.object.type, each.root.summary) for each in report.incidents}
        for name in listed.keys() & self.gone.keys():
            del self.gone[name]
        for name in sorted(self._listed.keys() - listed.keys()):
            self.gone[name] = PastIncident(*self._listed[name], self._listed_at)
        for name in list(self.gone)[:-_REMEMBERED]:
            del self.gone[name]
        self._listed, self._listed_at = listed, report.now
