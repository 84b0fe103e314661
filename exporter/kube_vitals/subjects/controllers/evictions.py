"""A controller whose pods are evicted one after the other. None of them ever restarts, so no restart count shows it."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Self

from kube_vitals.subjects.controllers.loops import EXITS_TO_REPORT, START_GRACE, outlived_after
from kube_vitals.subjects.controllers.pods import PodRecord

_LONGEST_LIFE = 3600
_SHORTEST_PROOF = 60
# The kubelet's message -> our words for the cause, and the advice.
_CAUSES = {
    "low on resource: memory": ("its node runs low on memory", "Raise its memory request to what it uses."),
    "MemoryPressure": ("its node runs low on memory", "Free memory on that node, or keep the pod off it."),
    "low on resource: pids": ("its node runs low on process ids", "Find what starts so many processes there."),
    "low on resource: ": (
        "its node runs low on ephemeral storage",
        "Free disk space on that node, or give the pod a request for the ephemeral storage that it uses.",
    ),
    "DiskPressure": ("its node runs low on disk space", "Free disk space on that node, or keep the pod off it."),
    "EmptyDir": ("an emptyDir volume outgrows its size limit", "Raise that sizeLimit, or have it write less there."),
    "ephemeral": ("it exceeds its ephemeral storage limit", "Raise that limit, or have it write less to disk."),
}


class Eviction(NamedTuple):
    pod: str
    created: float
    at: float
    # The kubelet's words.
    message: str
    # None where only an Event is left of the pod.
    revision: tuple[str, ...] | None = None

    @classmethod
    def of(cls, pod: PodRecord) -> Self | None:
        ends = [container.last_run.ended for container in pod.containers if container.terminated and container.last_run]
        evicted = pod.finished and pod.reason == "Evicted"
        at = max(ends, default=pod.ready_changed)
        return cls(pod.name, pod.created, at, pod.message, pod.revision) if evicted else None

    @property
    def cause_and_advice(self) -> tuple[str, str]:
        known = (words for marker, words in _CAUSES.items() if marker in self.message)
        return next(known, ("", "Remove the cause that the kubelet's message names."))


def eviction_loop(evictions: Iterable[Eviction], live: list[PodRecord], wanted: int, now: float) -> list[Eviction]:
    """Oldest first, or none. A node that evicts every replica at once makes no loop: each must follow the last."""
    row: list[Eviction] = []
    alongside = 0
    for eviction in sorted(evictions, key=lambda each: (each.at, each.created)):
        if row and eviction.at - row[-1].at > _LONGEST_LIFE:
            row, alongside = [], 0
        if row and wanted > 1 and eviction.created < row[-1].at - 1:
            alongside += 1
        else:
            row.append(eviction)
    if len(row) < EXITS_TO_REPORT or len(row) + alongside <= wanted:
        return []
    last = row[-1]
    usual = max(later.at - earlier.at for earlier, later in pairwise(row[-EXITS_TO_REPORT:]))
    proven_after = max(_SHORTEST_PROOF, outlived_after(max(usual, min(last.at - last.created, _LONGEST_LIFE))))
    mended = any(
        (pod.ready and now - pod.running_since > proven_after) or last.revision not in (None, pod.revision)
        for pod in live
    )
    return [] if mended or now - last.at > proven_after + START_GRACE else row
