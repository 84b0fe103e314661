"""A controller that keeps dying explains the informer that it never finishes loading."""

from collections.abc import Iterator

from kube_vitals.causes.controller_index import owned
from kube_vitals.engine.detection import Link, Ownership, Survey
from kube_vitals.model.sync import InformerRow
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.verdicts import Verdict
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING
from kube_vitals.subjects.loads.attempts import Outcome
from kube_vitals.subjects.loads.findings import struggles
from kube_vitals.subjects.loads.memory import ControllerLoad


def interrupted_loads(survey: Survey) -> Iterator[Link]:
    dying = {
        found.about.controller.workload: found
        for found in survey.detected(Verdict)
        if found.about.health.state in (State.OOM_KILLED, State.CRASHING, State.FORBIDDEN) and found.about.health.run
    }
    for effect in survey.detected(InformerRow) if dying else ():
        row = effect.about
        struggle = survey.once(struggles).get((row.controller, row.type))
        if effect.kind is not INFORMER_NOT_SYNCING or row.state.failure:
            continue
        fatal = [attempt for attempt in struggle.unfinished if attempt.outcome is Outcome.DIED] if struggle else []
        if len(died := {life.workload for life in fatal[-1].lives} if fatal else set()) == 1:
            if cause := dying.get(died.pop()):
                yield Link(cause, effect, "each attempt ends when its process dies", cascade=True)
        elif len(users := [found for found in dying.values() if found.about.controller.user == row.controller]) == 1:
            yield Link(users[0], effect, "it is the only workload on that account that keeps dying", likely=True)


def owners(survey: Survey) -> Iterator[Ownership]:
    return (owned(detection, detection.about.controller) for detection in survey.detected(ControllerLoad))


LINKERS = (interrupted_loads, owners)
