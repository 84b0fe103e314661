"""The table of controllers, and the page of one. `Roster` copies what they show, so that a thread can render it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kube_vitals.engine.findings import URGENCY, Incident, Report
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model import text
from kube_vitals.outputs import controllers as described
from kube_vitals.outputs.pages import timeline
from kube_vitals.outputs.pages.rendering import Frame, Page, fitting
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import Verdict, verdicts_of
from kube_vitals.subjects.controllers.workloads import WorkloadId

_ROWS_OF_A_PAGE = 200
_BYTES_OF_ALL_ROWS = 130_000
_TONES = {State.RUNNING: "good", State.STARTING: "info", State.UNKNOWN: "info", State.SCALED_TO_ZERO: "muted"}


class Row(NamedTuple):
    workload: WorkloadId
    tone: str
    state: str
    ready: str
    restarts: str
    limit: str
    owns: str
    # What a search also finds it by: its locks, webhooks and finalizers.
    keywords: str

    @classmethod
    def of(cls, verdict: Verdict, facts: described.Facts) -> "Row":
        state, *rest = described.table_row(verdict, facts.reliance)[3:]
        tone = _TONES.get(verdict.health.state, "warning") if state == verdict.health.state else "warning"
        names = [f"{lock.ref.namespace}/{lock.ref.name}" for lock in verdict.locks]
        names += [f"{webhook.id.name} {webhook.configuration}" for webhook in verdict.webhooks]
        names += [*verdict.api_services, *(hold.finalizer for hold in verdict.holds)]
        shown = state.replace("oom_", "OOM-").replace("_", " ")
        return cls._make((verdict.controller.workload, tone, shown, *rest, " ".join(names)))


class Profile(NamedTuple):
    row: Row
    # Heading -> lines.
    facts: Mapping[str, Sequence[str]]
    lanes: Sequence[timeline.Lane]
    now: float


class Roster:
    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals
        signal = vitals.get(ControllerSignal)
        self.switched_on = signal is not None
        self._verdicts = {verdict.controller.workload: verdict for verdict in (verdicts_of(signal) if signal else ())}
        self._facts = described.Facts(vitals)
        self.rows = [Row.of(verdict, self._facts) for verdict in self._verdicts.values()]

    def profile(self, namespace: str, kind: str, name: str) -> Profile | None:
        verdict = self._verdicts.get(WorkloadId(namespace, kind, name))
        if verdict is None:
            return None
        now = self._vitals.clock.now()
        facts = {heading: lines for heading, lines in self._facts.of(verdict, now).items() if heading != "state"}
        return Profile(Row.of(verdict, self._facts), facts, timeline.lanes(self._vitals, verdict), now)


def table(frame: Frame, roster: Roster) -> Page:
    chosen, involved = frame.address.selection, _incidents_by_workload(frame.report)

    def severity(row: Row) -> str:
        return involved[row.workload][0].severity if involved[row.workload] else ""

    matching = [
        row
        for row in roster.rows
        if chosen.fits_namespace(row.workload.namespace)
        and chosen.is_grave_enough(severity(row))
        and chosen.occurs_in(f"{row.workload} {row.state} {row.owns} {row.keywords}")
    ]
    matching.sort(key=lambda row: (URGENCY.get(severity(row), len(URGENCY)), row.tone != "warning", row.workload))
    skip = frame.address.skip if frame.address.skip < len(matching) else 0
    rows = (
        frame.render("controller_row.html", row=row, incidents=involved[row.workload])
        for row in matching[skip : skip + _ROWS_OF_A_PAGE]
    )
    troubled = sum(bool(involved[row.workload]) for row in roster.rows)
    return Page(
        frame.render(
            "controllers.html",
            rows=fitting(rows, _BYTES_OF_ALL_ROWS),
            skip=skip,
            step=_ROWS_OF_A_PAGE,
            total=len(matching),
            switched_on=roster.switched_on,
            known=text.count(len(roster.rows), "controller"),
            troubled=troubled,
            namespaces=sorted({row.workload.namespace for row in roster.rows})[:_ROWS_OF_A_PAGE],
        )
    )


def one(frame: Frame, name: str, found: Profile | None) -> Page:
    if found is None:
        return Page(frame.render("controller_gone.html", name=name), 404)
    return Page(
        frame.render(
            "controller.html",
            row=found.row,
            facts=found.facts,
            incidents=_incidents_by_workload(frame.report)[found.row.workload],
            picture=timeline.Picture(found.lanes, found.now, frame.address.span),
        )
    )


def _incidents_by_workload(report: Report) -> Mapping[tuple[str, str, str], list[Incident]]:
    """The gravest first."""
    found: dict[tuple[str, str, str], list[Incident]] = defaultdict(list)
    for incident in report.incidents:
        for workload in {finding.controller[:3] for finding in incident.findings if finding.controller}:
            found[workload].append(incident)
    return found
