"""Which incidents a reader asks for. An incident is chosen whole, so that no effect is shown without its cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from kube_vitals.engine.findings import URGENCY, Incident, Report
from kube_vitals.model.resources import NAMESPACES
from kube_vitals.model.text import nearest
from kube_vitals.subjects.controllers.workloads import WorkloadId

_SHORT_NAMES = {"deployment": "deploy", "statefulset": "sts", "daemonset": "ds", "pod": "po"}


@dataclass(frozen=True)
class Selection:
    # Names or globs. Empty means any.
    incidents: tuple[str, ...] = ()
    # This or graver.
    severity: str = ""
    namespace: str = ""
    # Each word must occur somewhere, in any case.
    text: str = ""
    # Names or globs.
    excluded: tuple[str, ...] = ()
    # Whether any part of a namespace's name will do, in any case.
    loosely: bool = False

    def __bool__(self) -> bool:
        return bool(self.incidents or self.severity or self.namespace or self.text or self.excluded)

    def narrow(self, report: Report) -> Report:
        """What is not covered stays, because it may hide just what the reader asks for."""
        if not self:
            return report
        chosen = list(filter(self._chooses, report.incidents))
        names = {incident.name for incident in chosen}
        findings = [each for each in report.findings if each.incident in names]
        history = [episode for episode in report.history if self._chooses(episode.incident)]
        ignored = [each for each in report.ignored if self.fits_namespace(each.object.namespace)]
        return replace(report, incidents=chosen, findings=findings, history=history, ignored=ignored)

    def unmatched(self, report: Report) -> Iterator[str]:
        """A sentence for each name that matches no incident."""
        names = [incident.name for incident in report.incidents]
        for glob in self.incidents:
            if not any(_matches(name, [glob]) for name in names):
                yield f"No incident is called {glob}.{nearest(glob, names)}"

    def fits_namespace(self, name: str) -> bool:
        return self.namespace.casefold() in name if self.loosely else self.namespace in ("", name)

    def is_grave_enough(self, severity: str) -> bool:
        return not self.severity or URGENCY.get(severity, len(URGENCY)) <= URGENCY[self.severity]

    def occurs_in(self, content: str) -> bool:
        folded = content.casefold()
        return all(word in folded for word in self.text.casefold().split())

    def _chooses(self, incident: Incident) -> bool:
        name = incident.name
        return (
            self.is_grave_enough(incident.severity)
            and (not self.incidents or _matches(name, self.incidents))
            and not _matches(name, self.excluded)
            and (not self.namespace or any(map(self.fits_namespace, namespaces_of(incident))))
            and (not self.text or self.occurs_in(_searchable(incident)))
        )


def _matches(name: str, globs: Sequence[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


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
        parts += (finding.summary, finding.kind, str(finding.object), finding.alert or "", *finding.evidence)
        parts += finding.controller[:3] if finding.controller else ()
    return "\n".join(parts)


def is_called(workload: WorkloadId, wanted: str | None, namespace: str) -> bool:
    """`wanted` is spelt as kubectl takes it, or as NAMESPACE/NAME."""
    first, _, name = (wanted or workload.name).rpartition("/")
    kind = workload.kind.lower()
    spellings = (kind, f"{kind}s", _SHORT_NAMES.get(kind))
    fits = first in ("", workload.namespace) or first.lower().partition(".")[0] in spellings
    return fits and name == workload.name and namespace in ("", workload.namespace)
