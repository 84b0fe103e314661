"""How each controller's objects fare, and whether their failure is its own.

One misconfigured object among healthy ones is its owner's mistake. The controller is at fault when most of a type fail
for one reason, or when an error names something that it lacks, and the cluster bears that out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import ResourceType, ServedType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import Health, State
from kube_vitals.subjects.controllers.rights import READ
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.writers import KUBERNETES_OWN
from kube_vitals.subjects.work import kinds
from kube_vitals.subjects.work.objects import Complaint, Fault, Marks, Outcome
from kube_vitals.subjects.work.state import Warned, WorkSignal

# A reconciliation that fails once is retried within this long.
_RETRIED_WITHIN = 15.0


class Failed(NamedTuple):
    key: Key
    complaint: Complaint
    # What it has in common with the objects that share its mistakes.
    family: object


@dataclass
class Tally:
    """One controller's objects of one type."""

    objects: int = 0
    failed: list[Failed] = field(default_factory=list)


class Failing(NamedTuple):
    controller: Controller
    type: ResourceType
    # Those that fail alike, the first to fail first.
    failed: list[Failed]
    objects: int
    since: float
    fault: Fault | None = None


class WorkVerdicts(NamedTuple):
    tallies: dict[Controller, dict[ResourceType, Tally]]
    failing: dict[Controller, Failing]


def judge_work(signal: WorkSignal) -> WorkVerdicts:
    tallies: dict[Controller, dict[ResourceType, Tally]] = defaultdict(dict)
    discovery = signal.controllers.types.discovery
    for type_ in sorted(signal.outcomes):
        if served := discovery.types.get(type_) if discovery else None:
            for controller, tally in _tallies(signal, served).items():
                tallies[controller][type_] = tally
    failing = {
        controller: max(found, key=lambda each: (each.fault is not None, len(each.failed)))
        for controller, own in tallies.items()
        if (found := [each for type_ in own for each in _failing(signal, controller, type_, own)])
    }
    return WorkVerdicts(dict(tallies), failing)


def failing_controllers(signal: WorkSignal) -> dict[Controller, Health]:
    return {
        controller: Health(State.FAILING, _reason(failing.fault), failing.since, type=failing.type)
        for controller, failing in judge_work(signal).failing.items()
    }


def unseen_groups(signal: ControllerSignal, controller: Controller) -> list[str]:
    """The API groups that it reconciles, of which no type is covered."""
    discovery, own = signal.types.discovery, controller.rights.reconciled_groups()
    served = [type_ for type_ in (discovery.types if discovery and own else ()) if type_.group in own]
    covered = {
        type_.group for type_ in served if any(not each.forbidden for each in signal.types.caches.get(type_, ()))
    }
    return sorted({type_.group for type_ in served if is_custom(type_)} - covered)


def _reason(fault: Fault | None) -> str:
    return "most_fail" if fault is None else "lacks_right" if fault.verb else "missing_type"


def _tallies(signal: WorkSignal, served: ServedType) -> dict[Controller, Tally]:
    type_, writers, now = served.type, signal.writers, signal.clock.now()
    warnings = signal.warnings_on(served)

    @cache
    def by_marks(marks: Marks, namespace: str) -> Controller | None:
        if marks.status_manager in KUBERNETES_OWN:
            return None
        # Anyone may write the status of a built-in type, and another complain of it.
        by_status = writers.sole(marks.status_manager, type_, namespace) if is_custom(type_) else None
        return by_status or writers.of_finalizers(marks.finalizers, type_, namespace)

    @cache
    def by_reporters(reporters: tuple[str, ...], namespace: str) -> Controller | None:
        named = (writers.called(name, type_, namespace) for name in reporters if writers.is_telling(name, type_))
        return next((found[0] for found in named if len(found) == 1), None)

    tallies: dict[Controller, Tally] = defaultdict(Tally)
    everyone: Counter[tuple[Marks, str]] = Counter()
    # Controllers that only their complaints tie to objects with these marks.
    adopted: dict[Marks, set[Controller]] = defaultdict(set)
    for key, outcome in (item for watch in signal.outcomes[type_] for item in watch.items.items()):
        everyone[outcome.marks, key[0]] += 1
        warned = warnings.get(key)
        if not (complaint := _complaint(outcome, warned, now, signal.settings.stuck_after)):
            continue
        marked = by_marks(outcome.marks, key[0])
        refused = writers.of_user(complaint.fault.user) if complaint.fault else None
        reporter = by_reporters(warned.reporters, key[0]) if warned and complaint is warned.complaint else None
        if controller := reporter or marked or (refused if refused in writers.called("", type_, key[0]) else None):
            tallies[controller].failed.append(Failed(key, complaint, outcome.owner or key))
            if controller is not marked:
                adopted[outcome.marks].add(controller)
    for (marks, namespace), objects in everyone.items():
        for controller in filter(None, {by_marks(marks, namespace), *adopted.get(marks, ())}):
            tallies[controller].objects += objects
    return tallies


def _complaint(outcome: Outcome, warned: Warned | None, now: float, stuck_after: float) -> Complaint | None:
    """What it fails with, if that has lasted."""
    own = outcome.complaint
    if warned and warned.complaint.fault and not (own and own.fault) and warned.times > 1:
        found, wait = warned.complaint, _RETRIED_WITHIN
    elif own and (own.is_error or warned):
        found, wait = own, stuck_after if outcome.never_worked and not (warned or own.fault) else _RETRIED_WITHIN
    elif warned and warned.times > 1 and warned.complaint.is_error and not outcome.has_verdict:
        found, wait = warned.complaint, _RETRIED_WITHIN
    else:
        return None
    return found if now - found.since >= min(wait, stuck_after) else None


def _failing(
    signal: WorkSignal, controller: Controller, type_: ResourceType, own: dict[ResourceType, Tally]
) -> Iterator[Failing]:
    tally, limit = own[type_], partial(kinds.CONTROLLER_FAILING.limit, signal.settings)
    failed = sorted(tally.failed, key=lambda each: (each.complaint.since, each.key))
    faults = {fault for each in failed if (fault := each.complaint.fault)}
    borne_out = {fault for fault in faults if _is_borne_out(signal.controllers, controller, fault)}
    for alike in grouped(
        (each.complaint.fault[:2], each)
        for each in failed
        if each.complaint.fault in borne_out and each.complaint.fault
    ).values():
        yield Failing(controller, type_, alike, tally.objects, alike[0].complaint.since, alike[0].complaint.fault)
    for alike in grouped((each.complaint.reason, each) for each in failed).values():
        if len({each.family for each in alike}) < limit("minObjects"):
            continue
        objects = tally.objects
        # One team may repeat one mistake, in a type that nobody else uses.
        if len({each.key[0] for each in alike}) == 1:
            objects += _other_sound_objects(signal, controller, type_, own)
        if len(alike) > (needed := int(objects * limit("failingShare"))):
            yield Failing(controller, type_, alike, tally.objects, alike[needed].complaint.since)


def _is_borne_out(signal: ControllerSignal, controller: Controller, fault: Fault) -> bool:
    """A condition outlasts the repair until the next retry, and may be about an account that the controller acts as."""
    if fault.verb:
        return fault.user == controller.user and not controller.rights.allows(
            (fault.verb,), fault.type, fault.namespace
        )
    discovery = signal.types.discovery
    return bool(discovery and fault.type not in discovery.types and controller.rights.names(READ, fault.type))


def _other_sound_objects(
    signal: WorkSignal, controller: Controller, type_: ResourceType, own: dict[ResourceType, Tally]
) -> int:
    controllers = signal.controllers
    return sum(
        sum(watch.objects for watch in controllers.types.caches.get(other, ())) - len(own.get(other, Tally()).failed)
        for other, writes in controllers.status_writes.items()
        if other != type_ and writes.namespaces
        if signal.writers.sole(writes.manager, other, writes.namespaces[0]) is controller
    )
