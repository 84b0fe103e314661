"""Puts one client's steps in time order, whatever order they arrive in."""

from bisect import bisect_left

from kube_vitals.subjects.audit.facts import Step
from kube_vitals.subjects.audit.objects import Result
from kube_vitals.subjects.audit.progress import Progress

REORDER_SECONDS = 300
REORDER_STEPS = 16


def _order(step: Step) -> tuple[float, int]:
    return step.at, step.action


class Timeline:
    """`progress` reflects every step so far. The newest steps are kept, and replayed when an earlier one turns up."""

    __slots__ = ("_recent", "_settled", "_settled_until", "progress")

    def __init__(self) -> None:
        self.progress = Progress()
        self._settled = Progress()
        self._settled_until = 0.0
        self._recent: list[Step] = []

    def add(self, step: Step) -> Result:
        recent = self._recent
        if not recent or step.at > recent[-1].at:
            recent.append(step)
            self.progress.apply(step)
        elif step.at <= self._settled_until:
            return Result.LATE
        else:
            index = bisect_left(recent, _order(step), key=_order)
            # Both stages of a watch report its start.
            if index < len(recent) and _order(recent[index]) == _order(step):
                return Result.USED
            recent.insert(index, step)
            self.progress = self._settled.copy()
            for replayed in recent:
                self.progress.apply(replayed)
        while len(recent) > REORDER_STEPS or recent[-1].at - recent[0].at > REORDER_SECONDS:
            self._settled_until = recent[0].at
            self._settled.apply(recent.pop(0))
        return Result.USED
