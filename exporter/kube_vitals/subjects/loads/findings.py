"""Controllers whose loads come near their memory limit, and loads that are under way."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.engine.detection import Detection, Note, Survey, Words
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.model import text
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.findings import verdicts
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.loads import kinds
from kube_vitals.subjects.loads.accounts import Accounts
from kube_vitals.subjects.loads.memory import ControllerLoad, controller_loads, needed_for
from kube_vitals.subjects.loads.state import LoadSignal, Struggle
from kube_vitals.subjects.types.findings import bulk_by_type, large_type, loading_less

_WORTH_A_NOTE_AFTER = 5
_MOST_NOTES = 10


def tight_memory(survey: Survey) -> Iterator[Detection[ControllerLoad]]:
    signal = survey.get(LoadSignal)
    for load in controller_loads(signal, survey.once(bulk_by_type)[1]) if signal else ():
        if load.is_tight(survey.settings) and load.controller not in survey.once(_killed_for_memory):
            workload = load.controller.workload
            yield Detection(
                kinds.CONTROLLER_MEMORY_TIGHT,
                workload.ref,
                load,
                partial(_tight, survey, load),
                alerted=[AlertSubject.of_workload(*workload)],
                explains=[large_type(load.held[0].type)],
            )


def loads_under_way(survey: Survey) -> Iterator[Note]:
    """A sync in progress is no finding, but `check` may end before it does."""
    running = sorted(
        (min(attempt.began for attempt in loading), user, type_)
        for (user, type_), struggle in survey.once(struggles).items()
        if not struggle.unfinished and (loading := [attempt for attempt in struggle.loading if not attempt.ended])
    )
    accounts = Accounts(survey.get(ControllerSignal), None)
    for began, user, type_ in running[:_MOST_NOTES]:
        if survey.now - began >= _WORTH_A_NOTE_AFTER:
            yield Note(
                f"{accounts.name(user)} has been loading {type_} for {text.duration(round(survey.now - began))}."
            )


DETECTORS = (tight_memory, loads_under_way)


def _killed_for_memory(survey: Survey) -> set[Controller]:
    """These are past a warning."""
    return {verdict.controller for verdict in survey.once(verdicts) if verdict.health.state is State.OOM_KILLED}


def _tight(survey: Survey, load: ControllerLoad) -> Words:
    workload, largest = load.controller.workload, load.held[0]
    needed, limit = needed_for(load.held), text.size(load.controller.memory_limit or 0)
    summary = f"{workload} is near its memory limit: loading {largest.type} needs about {needed}, of {limit}"
    evidence = [
        f"it was seen to load {each.type} in {text.duration(round(each.seconds))}, with a "
        f"{'streaming' if each.streaming else 'classic'} list; they now take {text.size(each.stored_bytes)}"
        for each in load.held[:3]
    ]
    evidence.append("this is an estimate of the peak at its next start; it needs less if it filters what it loads")
    advice = f"Raise the limit, or {loading_less(largest.type)}."
    return Words(summary, survey.kubectl.describe(workload.ref), evidence, advice)


def struggles(survey: Survey) -> dict[tuple[str, ResourceType], Struggle]:
    signal = survey.get(LoadSignal)
    return signal.struggles() if signal else {}
