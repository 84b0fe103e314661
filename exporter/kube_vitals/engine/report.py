"""The engine: detect, link, break cycles, group into incidents, cap, and only then put into words."""

import gc
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kube_vitals.engine import alerts, consequences, coverage, incidents
from kube_vitals.engine.detection import Detection, Detector, Link, Linker, Note, Ownership, Remark, Survey, Words
from kube_vitals.engine.findings import Cause, ControllerRef, Finding, Incident, Report, identity
from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.graph import CLOCK_SLACK, CauseGraph, Node
from kube_vitals.engine.ignored import ignored_objects, misspelt_annotations
from kube_vitals.engine.incidents import Group
from kube_vitals.engine.kind import ALERT_PREFIX
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model import text
from kube_vitals.model.resources import ObjectRef

log = logging.getLogger(__name__)

MAX_NOTES = 200
_MOST_REMARKS = 6
# The first sample of a lease takes a few renewals.
_FIRST_SIGHT_WITHIN = 20.0


def evaluate(
    vitals: Vitals, detectors: Mapping[str, Sequence[Detector]], linkers: Mapping[str, Sequence[Linker]]
) -> Report:
    """`detectors` and `linkers` are by the name of their subject."""
    # Nearly all that it allocates is freed as it ends, so a collection on the way would be wasted.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return _Evaluation(vitals).report(detectors, linkers)
    finally:
        if collecting:
            gc.enable()


class _Evaluation:
    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals
        self._survey = Survey(vitals)
        self._notes = list(misspelt_annotations(vitals))
        self._worded_once: dict[Node, Words] = {}
        self._remarks: dict[Node, set[str]] = defaultdict(set)
        self._owners: dict[Node, set[ControllerRef]] = defaultdict(set)
        self._crashes: list[Gap] = []

    def report(self, detectors: Mapping[str, Sequence[Detector]], linkers: Mapping[str, Sequence[Linker]]) -> Report:
        detections = self._detect(detectors)
        graph = CauseGraph(detections, self._link(linkers))
        groups = incidents.grouped(graph)
        findings = self._worded(graph, groups)
        shown = [_incident(group, graph, findings) for group in groups if group.room]
        ranking = alerts.ranked(groups, graph, {each.name: each for each in shown}, self._notes, self._words)
        gaps = [*coverage.gaps(self._vitals), *self._crashes, *_cut_short(groups, self._notes)]
        inputs = self._vitals.inputs() | ({"diagnosis": False} if self._crashes or ranking.incomplete else {})
        notes, checked = [note.text for note in self._notes[:MAX_NOTES]], coverage.checked(self._vitals)
        listed = _roots_first(shown, list(findings.values()))
        self._survey.end()
        left_out = len(graph.ordered) - len(listed)
        return Report(
            listed,
            notes,
            gaps,
            inputs,
            checked,
            self._survey.now,
            shown,
            ranking.alerts,
            left_out,
            ranking.left_out,
            self._vitals.cluster,
            ignored_objects(self._vitals),
        )

    def _detect(self, detectors: Mapping[str, Sequence[Detector]]) -> list[Node]:
        found: list[Node] = []
        for result in self._run(detectors):
            if isinstance(result, Note):
                self._notes.append(result)
            else:
                found.append(result)
        by_key: dict[tuple[str, ObjectRef, str], Node] = {}
        for detection in found:
            if by_key.setdefault(detection.key, detection) is not detection and detection.reported:
                by_key[detection.key] = detection
        detections = [by_key[key] for key in sorted(by_key)]
        self._survey.close_detection(detections)
        return detections

    def _link(self, linkers: Mapping[str, Sequence[Linker]]) -> Iterator[Link]:
        for result in self._run(linkers):
            if isinstance(result, Remark):
                self._remarks[result.about].add(result.line)
            elif isinstance(result, Ownership):
                self._owners[result.about].add(result.controller)
            elif isinstance(result, Note):
                self._notes.append(result)
            else:
                yield result

    def _run(self, units: Mapping[str, Sequence[Detector | Linker]]) -> Iterator[Any]:
        """One unit that fails costs only its own results, and shows as blindness."""
        for name, of_subject in units.items():
            for unit in of_subject:
                try:
                    yield from unit(self._survey)
                except Exception as error:
                    self._crashed(f"findings on {name}", error)

    def _crashed(self, what: str, error: Exception) -> None:
        log.exception("a part of the diagnosis failed", extra={"fields": {"part": what}})
        self._crashes.append(Gap(what, "crashed", f"a fault in kube-vitals ({type(error).__name__}); see its log"))

    def _worded(self, graph: CauseGraph, groups: Sequence[Group]) -> dict[Node, Finding]:
        """Each cause before its effects."""
        incident_of = {member: group.name for group in groups for member in group.members[: group.room]}
        earliest_effect: dict[Node, float] = {}
        for node in incident_of:
            for link in graph.causes.get(node, ()) if node.since else ():
                earliest_effect[link.cause] = min(earliest_effect.get(link.cause, float("inf")), node.since or 0)
        findings: dict[Node, Finding] = {}
        for node in graph.ordered:
            if node not in incident_of:
                continue
            words, since = self._words(node), node.since
            links = graph.causes.get(node, ())
            remarks = [*sorted(self._remarks.get(node, ()))[:_MOST_REMARKS], *graph.remarks.get(node, ())]
            if self._may_be_older(node):
                remarks.append("it was so from the start of watching, and may have begun earlier")
                # When it was first seen is no start, if what it caused is older.
                if since and since > earliest_effect.get(node, since) + CLOCK_SLACK:
                    since = None
            evidence = [*words.evidence, *remarks]
            findings[node] = Finding(
                node.kind.name,
                node.severity,
                node.object,
                words.summary,
                words.next_step,
                since,
                [text.with_quotes(line) for line in evidence],
                [text.without_quotes(line) for line in evidence],
                [Cause(findings[link.cause], link.why, link.likely) for link in links if link.cause in findings],
                words.advice,
                identity(*node.key),
                incident_of[node],
                node.alert and ALERT_PREFIX + node.alert,
                _sole(self._owners.get(node, set())),
                node.subject,
                node.group,
            )
        return findings

    def _words(self, detection: Node) -> Words:
        if detection not in self._worded_once:
            try:
                words = detection.words()
            except Exception as error:
                self._crashed(f"the details of {detection.object}", error)
                words = Words(f"{detection.object}: {detection.kind.name}", self._survey.kubectl.get(detection.object))
            self._worded_once[detection] = words
        return self._worded_once[detection]

    def _may_be_older(self, detection: Detection[Any]) -> bool:
        began = self._survey.now - (self._vitals.clock.monotonic() - self._vitals.started)
        first_sight = -1 <= (detection.since or 0) - began <= _FIRST_SIGHT_WITHIN
        return detection.kind.timed_by_sight and first_sight and (detection.earliest or 0) < began


def _sole(controllers: set[ControllerRef]) -> ControllerRef | None:
    """A certain claim beats likely ones. Two that are equally sure name nobody."""
    surest = [controller for controller in controllers if not controller.likely] or list(controllers)
    return surest[0] if len(surest) == 1 else None


def _incident(group: Group, graph: CauseGraph, findings: dict[Node, Finding]) -> Incident:
    shown = [findings[member] for member in group.members[: group.room]]
    return Incident(
        group.name,
        group.severity,
        group.since,
        shown,
        consequences.held_up(group, graph),
        len(group.members) - group.room,
    )


def _roots_first(shown: Sequence[Incident], causes_first: Sequence[Finding]) -> list[Finding]:
    depth: dict[Finding, int] = {}
    for finding in causes_first:
        depth[finding] = max((depth[cause.finding] + 1 for cause in finding.causes), default=0)
    return sorted((finding for incident in shown for finding in incident.findings), key=depth.__getitem__)


def _cut_short(groups: Sequence[Group], notes: Sequence[Note]) -> Iterator[Gap]:
    if findings := sum(len(group.members) - group.room for group in groups if group.room):
        detail = (
            f"incidents share {incidents.MAX_FINDINGS:,} places, at most {incidents.MAX_FINDINGS_OF_ONE_INCIDENT} each"
        )
        yield Gap(f"{text.count(findings, 'further finding')} of the incidents listed", "too_many", detail)
    if whole := sum(not group.room for group in groups):
        detail = f"only the gravest and newest {incidents.MAX_FINDINGS:,} are listed"
        yield Gap(text.count(whole, "further incident"), "too_many", detail)
    if len(notes) > MAX_NOTES:
        yield Gap(text.count(len(notes) - MAX_NOTES, "further note"), "too_many", f"only {MAX_NOTES} are listed")
