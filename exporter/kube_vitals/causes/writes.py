"""Whose writes do no good."""

from collections.abc import Iterator
from typing import Any

from kube_vitals.causes.controller_index import owned
from kube_vitals.engine.detection import Detection, Ownership, Survey
from kube_vitals.subjects.writes.verdicts import Fight, Loop, RefusedLoop, Runaway


def writers(survey: Survey) -> Iterator[Ownership]:
    loops: list[Detection[Any]] = [*survey.detected(Loop), *survey.detected(Runaway), *survey.detected(RefusedLoop)]
    yield from (owned(loop, loop.about.controller, likely=True) for loop in loops if loop.about.controller)
    for fight in survey.detected(Fight):
        # Where only one side is a workload, or one is an autoscaler, it is the other that must change.
        sides = [side.controller for side in fight.about.sides if side.controller and not side.scales]
        yield from (owned(fight, controller, likely=True) for controller in sides)


LINKERS = (writers,)
