"""The page of one incident. Notifications link here long after, so one that is gone is no error."""

import shlex
from collections.abc import Iterator, Set

from kube_vitals.engine.detection import incident_name
from kube_vitals.engine.findings import Episode, Finding
from kube_vitals.engine.history import could_see
from kube_vitals.model import text
from kube_vitals.model.resources import ObjectRef
from kube_vitals.outputs.pages.addresses import alias
from kube_vitals.outputs.pages.rendering import Frame, Page
from kube_vitals.subjects.webhooks.kinds import WORKLOAD_BLOCKED

# What chat programs and mail readers take into a link from the sentence around it.
_TRAILING = "/.,;:!?)>]'\""


def one(frame: Frame, name: str, uptime: float, lacking_pods: Set[ObjectRef]) -> Page:
    report = frame.report
    live = {incident.name: incident for incident in report.incidents}
    known = [*live, *(episode.incident.name for episode in report.history), *map(_own_incident, report.findings)]
    name = _meant(name, known)
    episodes = [episode for episode in report.history if episode.incident.name == name]
    chosen = next((each for each in episodes if int(each.ended or -1) == frame.address.ended), None)
    latest = chosen or next(iter(episodes), None)
    values = {"name": name, "others": [each for each in episodes if each.ended and each is not latest]}
    if name in live and not chosen:
        if latest and latest.ended:
            values["others"], latest = episodes, None
        return Page(frame.render("incident.html", incident=live[name], episode=latest, **values))
    heirs = dict.fromkeys(
        finding.incident
        for finding in report.findings
        if finding.incident != name
        if _own_incident(finding) == name or (latest and finding.id == latest.incident.root.id)
    )
    return Page(
        frame.render(
            "incident_gone.html",
            episode=latest,
            heirs=[live[heir] for heir in heirs],
            is_over=bool(latest and (chosen or could_see(latest, report))),
            waiting=list(_still_waiting(latest, lacking_pods)) if latest else [],
            uptime=text.duration(round(uptime)),
            nearest=text.nearest(name[:200], list(live)) if not latest else "",
            **values,
        )
    )


def _meant(name: str, known: list[str]) -> str:
    spellings = {spelling: each for each in known for spelling in (each, *([alias(each)] if name[0] == "~" else []))}
    stripped = name.rstrip(_TRAILING)
    shortened = (name[:end] for end in range(len(name), max(len(stripped), len(name) - 5) - 1, -1))
    return next((spellings[each] for each in shortened if each in spellings), name)


def _own_incident(finding: Finding) -> str:
    """The incident that it would be the root of, if it had no cause."""
    return finding.group or incident_name(finding.subject or finding.object)


def _still_waiting(episode: Episode, lacking_pods: Set[ObjectRef]) -> Iterator[tuple[str, str]]:
    """Each workload that it blocked and that has no pod yet, with the command that makes its controller retry."""
    for finding in episode.incident.findings:
        if finding.kind == WORKLOAD_BLOCKED.name and (ref := finding.object) in lacking_pods:
            words = f"{ref.type}/{ref.name}", "-n", ref.namespace, "--overwrite", f"retried={int(episode.last_seen)}"
            yield finding.summary.removesuffix(" cannot create pods"), shlex.join(["kubectl", "annotate", *words])
