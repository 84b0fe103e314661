"""Which incidents a reader asks for. An incident is chosen whole, so that no effect is shown without its cause."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from kube_vitals.engine.findings import URGENCY, Incident, Report
from kube_vitals.model.resources import NAMESPACES


@dataclass(frozen=True)
class Selection:
    # Names or globs. Empty means any.
    incidents: tuple[str, ...] = ()
    # This or graver.
    severity: str = ""
    namespace: str = ""
    # Each word must occur somewhere, in any case.
    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.incidents or self.severity or self.namespace or self.text)

    def narrow(self, report: Report) -> Report:
        """What is not covered stays, because it may hide just what the reader asks for."""
        if not self:
            return report
        chosen = list(filter(self._chooses, report.incidents))
        names = {incident.name for incident in chosen}
        return replace(report, incidents=chosen, findings=[each for each in report.findings if each.incident in names])

    def is_grave_enough(self, severity: str) -> bool:
        return not self.severity or URGENCY.get(severity, len(URGENCY)) <= URGENCY[self.severity]

    def occurs_in(self, content: str) -> bool:
        folded = content.casefold()
        return all(word in folded for word in self.text.casefold().split())

    def _chooses(self, incident: Incident) -> bool:
        name = incident.name
        return (
            self.is_grave_enough(incident.severity)
            and (not self.incidents or any(name == glob or fnmatchcase(name, glob) for glob in self.incidents))
            and (not self.namespace or self.namespace in namespaces_of(incident))
            and (not self.text or self.occurs_in(_searchable(incident)))
        )


def namespaces_of(incident: Incident) -> set[str]:
    found = set()
    for finding in incident.findings:
        found.add(finding.object.name if finding.object.type == NAMESPACES else finding.object.namespace)
        if finding.controller:
            found.add(finding.controller.namespace)
    # A webhook's configuration has no namespace, but the Service behind it has.
    if incident.name.startswith("services/"):
        found.add(incident.name.split("/")[1])
    return found - {""}


def _searchable(incident: Incident) -> str:
    parts = [incident.name]
    for finding in incident.findings:
        parts += (finding.summary, finding.kind, finding.alert or "", *finding.evidence)
    return "\n".join(parts)
