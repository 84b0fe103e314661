"""Findings on throttled controllers, and their words."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.engine.detection import Detection, Survey, Words, incident_name
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.model import text
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.roles import account_of
from kube_vitals.subjects.throttling import kinds
from kube_vitals.subjects.throttling.state import Throttled, ThrottlingSignal

_LEVELS = ResourceType("flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations")


def throttled_controllers(survey: Survey) -> Iterator[Detection[Throttled]]:
    for throttled in survey.of(ThrottlingSignal).throttled():
        workload = throttled.controller.workload
        yield Detection(
            kinds.CONTROLLER_THROTTLED,
            workload.ref,
            throttled,
            partial(_words, survey, throttled),
            throttled.waits.since,
            group=incident_name(_LEVELS.ref("", throttled.level.name)),
            latent=not throttled.waits.have_lasted,
            alerted=[AlertSubject.of_workload(*workload)],
        )


DETECTORS = (throttled_controllers,)


def _words(survey: Survey, throttled: Throttled) -> Words:
    controller, level, waits = throttled
    filling, account = survey.of(ThrottlingSignal).accounts.controllers(level.filler), account_of(level.filler)
    evidence = [f"its requests were seen waiting for up to {text.duration(waits.longest)}"]
    advice = "Give the level more seats, or send the controller to another level with a FlowSchema of its own."
    if controller in filling:
        filler, advice = (
            "it fills itself",
            "Have it make fewer or quicker requests at once, or give the level more seats.",
        )
    elif len(filling) == 1 or account:
        name = str(filling[0].workload) if len(filling) == 1 else f"the service account {'/'.join(account or ())}"
        filler = f"{name} fills"
        advice = f"Slow {name} down, or send one of the two to another level with a FlowSchema."
    else:
        filler = "one client fills" if level.filler else "many clients fill"
    if level.filler:
        # A person's name is not for every reader.
        user = level.filler if level.filler.startswith("system:") else text.quoted(level.filler)
        evidence.append(
            f"{user} has {level.seats[level.filler] / level.seats.total():.0%} of the requests served there"
        )
    return Words(
        f"{controller.workload} is throttled at the priority level {level.name}, which {filler}",
        survey.kubectl("get", "--raw", "/debug/api_priority_and_fairness/dump_priority_levels"),
        evidence,
        advice,
    )
