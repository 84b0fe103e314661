"""What a pod's Events add to its status.

The kubelet sends 25 Events for a pod, and then one every five minutes, and each expires after an hour. So in a long
loop most kills by a probe have no Event of their own.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from kube_vitals.model.events import Event
from kube_vitals.model.text import shortened
from kube_vitals.subjects.controllers.pods import Run

_BUDGET = 25
# A clean stop, SIGKILL and SIGTERM.
_WHEN_TOLD_TO_STOP = (0, 137, 143)
# What a program says when it is stopped as it leads or loads.
_SAID_WHEN_STOPPED = ("lost_leadership", "cache_timeout")
_KILLS_OF_A_LOOP = 3
_HINDRANCES = {
    "FailedMount": "volume",
    "FailedAttachVolume": "attachment",
    "FailedCreatePodSandBox": "sandbox",
    "NetworkNotReady": "sandbox",
}
_PROGRESS = ("Pulling", "Pulled", "Created", "Started", "SuccessfulAttachVolume")
_MISSING = re.compile(r'\b(secret|configmap|persistentvolumeclaim)s? "([a-z0-9][-a-z0-9.]{0,252})" not found')
_KINDS = {"secret": "Secret", "configmap": "ConfigMap", "persistentvolumeclaim": "claim"}


class Sighting(NamedTuple):
    """One Event, with its repeats."""

    name: str
    uid: str
    reason: str
    first: float
    last: float
    times: int
    message: str

    @classmethod
    def of(cls, event: Event) -> Self | None:
        times, about = event.times(), event.involved_object
        if not times:
            return None
        return cls(
            about.name, about.uid, event.reason, min(times), max(times), event.count or 1, shortened(event.message)
        )


class Hindrance(NamedTuple):
    """Why the kubelet does not get as far as a pod's containers."""

    # volume, attachment or sandbox.
    reason: str
    message: str

    @classmethod
    def among(cls, events: Sequence[Sighting]) -> Self | None:
        progress = max((event.last for event in events if event.reason in _PROGRESS), default=0)
        failures = [event for event in events if event.reason in _HINDRANCES and event.last >= progress]
        # Between the failures that name a cause, the kubelet reports that it has timed out waiting.
        telling = max(failures, key=lambda event: ("timed out" not in event.message, event.last), default=None)
        return cls(_HINDRANCES[telling.reason], telling.message) if telling else None


def missing_source(message: str) -> str:
    """Such as "Secret webhook-cert", where a volume cannot be mounted without it."""
    found = _MISSING.search(message)
    return f"{_KINDS[found[1]]} {found[2]}" if found else ""


def killed_by_probe(run: Run, before: Run | None, since: float, events: Sequence[Sighting]) -> bool:
    """`before` is the last run known to be killed so in this loop, which began at `since`."""
    kills = [
        event
        for event in events
        if event.reason == "Killing"
        and event.message.removeprefix("Init ").lower().startswith(f"container {run.container} failed")
    ]
    if any(kill.first <= run.ended + 2 and kill.last >= run.started for kill in kills):
        return True
    said = run.failure.reason if run.failure else ""
    if run.start_error or said not in ("", *_SAID_WHEN_STOPPED):
        return False
    stopped = run.exit_code in _WHEN_TOLD_TO_STOP
    if before and before.exit_code == run.exit_code:
        return stopped or abs(before.seconds - run.seconds) <= 10 + before.seconds / 4
    recent = [event for event in events if event.last >= since - 2 * run.seconds]
    killed = sum(kill.times for kill in kills if kill in recent)
    spent = sum(event.times for event in events) >= _BUDGET
    if killed >= _KILLS_OF_A_LOOP and before is None:
        return stopped or spent or bool(said)
    # Warnings have a budget of their own, so these may outlast the last word of a kill.
    failed = sum(
        one.times for one in recent if one.message.startswith(("Liveness probe failed", "Startup probe failed"))
    )
    return stopped and (killed >= _KILLS_OF_A_LOOP or failed >= 3 * _KILLS_OF_A_LOOP)
