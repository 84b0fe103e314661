"""Link a stuck finalizer to whoever is meant to remove it. No field says who that is, so every link is only likely."""

from collections.abc import Iterator
from typing import Any

from kube_vitals.causes.controller_index import finding_on, owned, verdict_of
from kube_vitals.causes.deletions import unexplained
from kube_vitals.causes.leaderless import unheld_locks
from kube_vitals.engine.detection import Detection, Link, Ownership, Remark, Survey
from kube_vitals.engine.gaps import listing
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.sync import InformerRow
from kube_vitals.subjects.controllers.changes import deleted_types, unserved_types
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.ownership import Owner, may_let_go
from kube_vitals.subjects.controllers.rights import UPDATE
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import DeadHolder, Verdict
from kube_vitals.subjects.deletions.findings import Deletion
from kube_vitals.subjects.deletions.remaining import UncoveredContent
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING
from kube_vitals.subjects.leases.state import State as LockState

# How long before an object's deletion that of a CRD still fits it.
_DELETED_BEFORE = 24 * 3600
_MOST_GUESSES = 4


def finalizer_owners(survey: Survey) -> Iterator[Link | Remark | Ownership]:
    signal, idle = survey.of(ControllerSignal), set(survey.once(unexplained)) if survey.get(DeletionSignal) else set()
    for effect in survey.detected(Deletion) if signal.directory.controllers else ():
        type_, found = effect.about.type, effect.about.objects[0]
        for finalizer in found.finalizers:
            owner, candidates, doubt = signal.directory.ownership.attribution(type_, found, finalizer)
            if candidates and not owner:
                guesses = listing([_with_state(survey, one) for one in candidates[:_MOST_GUESSES]])
                yield Remark(effect, f"who removes {finalizer} is not known. A guess is {guesses}, but {doubt}")
            if owner and (verdict := survey.once(verdict_of).get(owner.controller)):
                yield owned(effect, owner.controller, likely=True)
                if effect in idle:
                    yield from _owner_as_cause(survey, effect, type_, found, owner, verdict)

    for content in survey.detected(UncoveredContent):
        found = content.about.stand_in
        for finalizer in found.finalizers:
            owner = signal.finalizer_owner(content.about.type, found, finalizer)
            if owner and (verdict := survey.once(verdict_of).get(owner.controller)):
                yield owned(content, owner.controller, likely=True)
                yield from _owner_as_cause(survey, content, content.about.type, found, owner, verdict)


def _with_state(survey: Survey, controller: Controller) -> str:
    verdict = survey.once(verdict_of).get(controller)
    return f"{controller.workload} ({verdict.health.state.replace('_', ' ')})" if verdict else str(controller.workload)


def _owner_as_cause(
    survey: Survey, effect: Detection[Any], type_: ResourceType, found: Terminating, owner: Owner, verdict: Verdict
) -> Iterator[Link | Remark]:
    controller, health = verdict.controller, verdict.health
    finding = survey.once(finding_on).get(controller)
    barred = verdict.barred and not may_let_go(controller, type_, found)
    if finding and (health.down or health.parked or barred or verdict.stall):
        # A stall shows only once new work comes, and may be much older.
        yield Link(finding, effect, owner.why, likely=True, cascade=bool(verdict.stall))
        return
    if health.state is State.UNKNOWN:
        yield Remark(effect, f"its controller is likely {controller.workload}, whose pods cannot be seen")
        return
    state = health.state
    yield Remark(effect, f"its controller is likely {controller.workload}, which is {state}: {owner.why}")
    yield from (Remark(effect, line) for line in survey.once(_absent_types).get(controller, ()))
    if controller.rights.allows(UPDATE, type_, found.namespace, found.name):
        yield Remark(effect, "its controller's roles allow the update that would remove the finalizer")
    for dead in survey.detected(DeadHolder):
        if dead.about in verdict.dead_holders:
            yield Link(dead, effect, f"its controller, {controller.workload}, waits for that lock", likely=True)
    if all(lock.state is not LockState.HELD for lock in verdict.locks):
        for cause in {survey.once(unheld_locks).get(lock.ref) for lock in verdict.locks}:
            if cause and cause.reported:
                yield Link(cause, effect, f"it is the lock of its controller, {controller.workload}", likely=True)
    for informer in survey.detected(InformerRow):
        if informer.kind is INFORMER_NOT_SYNCING and informer.about.controller == controller.user:
            yield Link(informer, effect, f"it is an informer of its controller, {controller.workload}", likely=True)


def _absent_types(survey: Survey) -> dict[Controller, list[str]]:
    signal, lines = survey.of(ControllerSignal), {}
    for controller, verdict in survey.once(verdict_of).items():
        if dues := [found.due for hold in verdict.holds for found in hold.objects]:
            deleted = list(deleted_types(signal, controller, survey.now, min(dues) - _DELETED_BEFORE))
            lines[controller] = deleted or list(unserved_types(signal, controller))
    return lines
