"""Why a running controller's work fails, and what that holds up."""

from collections.abc import Iterator
from typing import Any

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.causes.controller_index import finding_on, owned
from kube_vitals.causes.deletions import unexplained
from kube_vitals.engine.detection import Detection, Link, Ownership, Survey
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.work.findings import LostType
from kube_vitals.subjects.work.verdicts import Failing


def failing_work(survey: Survey) -> Iterator[Link | Ownership]:
    for effect in survey.detected(Failing):
        failing = effect.about
        yield owned(effect, failing.controller, likely=not (failing.fault and failing.fault.verb))
        # A webhook that only denies is doing its job.
        for link in survey.once(WebhookSuspects).named_in(effect, failing.failed[0].complaint.message):
            if link.cause.reported:
                yield link._replace(cascade=True)


def lost_types(survey: Survey) -> Iterator[Link | Ownership]:
    failing = {each.about.controller: each for each in survey.detected(Failing)}
    for cause in survey.detected(LostType):
        controller = cause.about.controller
        yield owned(cause, controller)
        effects: list[Detection[Any] | None] = [failing.get(controller), survey.once(finding_on).get(controller)]
        for effect in filter(None, effects):
            yield Link(cause, effect, "its role names that type, and its trouble began after the deletion", likely=True)


def held_deletions(survey: Survey) -> Iterator[Link]:
    failing = {each.about.controller: each for each in survey.detected(Failing)}
    for effect in survey.once(unexplained) if failing and survey.get(DeletionSignal) else ():
        type_, found = effect.about.type, effect.about.objects[0]
        for finalizer in found.finalizers:
            owner = survey.of(ControllerSignal).finalizer_owner(type_, found, finalizer)
            if owner and (cause := failing.get(owner.controller)) and cause.about.type == type_:
                yield Link(cause, effect, f"it fails on other {type_} too, and {owner.why}", likely=True)


LINKERS = (failing_work, lost_types, held_deletions)
