"""A report for a reader who has not logged in. Events, conditions and errors come from every namespace."""

import re
import shlex
from dataclasses import replace

from kube_vitals.engine.findings import Finding, Incident, Report
from kube_vitals.model.text import WITHHELD, printable

_SERVERS_WORDS = re.compile(r"(?<=HTTP \d{3}: ).*", re.DOTALL)


def without_messages(report: Report) -> Report:
    copies: dict[Finding, Finding] = {}

    def finding(original: Finding) -> Finding:
        # A chain of causes can be of any length, so this does not recurse.
        waiting = [original]
        while waiting:
            if uncopied := [cause.finding for cause in waiting[-1].causes if cause.finding not in copies]:
                waiting += uncopied
            elif (each := waiting.pop()) not in copies:
                causes = [cause._replace(finding=copies[cause.finding]) for cause in each.causes]
                copies[each] = replace(each, evidence=_public_evidence(each), causes=causes)
        return copies[original]

    def incident(original: Incident) -> Incident:
        return replace(original, findings=list(map(finding, original.findings)))

    return replace(
        report,
        findings=list(map(finding, report.findings)),
        incidents=list(map(incident, report.incidents)),
        history=[replace(episode, incident=incident(episode.incident)) for episode in report.history],
        not_covered=[gap._replace(detail=_SERVERS_WORDS.sub(WITHHELD, gap.detail)) for gap in report.not_covered],
        ignored=[each._replace(reason=each.reason and WITHHELD) for each in report.ignored],
    )


def _public_evidence(finding: Finding) -> list[str]:
    if finding.public_evidence == finding.evidence:
        return list(finding.evidence)
    command = shlex.join(["kube-vitals", "check", printable(f"--incident={finding.incident}")])
    return [*finding.public_evidence, f"to read what is withheld, use `kubectl port-forward`, or run: {command}"]
