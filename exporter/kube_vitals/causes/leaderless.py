"""Link a stuck finalizer to a lock with no leader, where no workload can be seen behind that lock."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from kube_vitals.engine.detection import Detection, Link, Survey
from kube_vitals.model.resources import LEASES, ObjectRef
from kube_vitals.subjects.controllers.holders import domain_in_lock
from kube_vitals.subjects.controllers.names import is_particular
from kube_vitals.subjects.controllers.ownership import CONTROLLER_MANAGERS_OWN
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.deletions.findings import Deletion
from kube_vitals.subjects.leases.findings import Locks
from kube_vitals.subjects.leases.kinds import LEADER_FLAPPING, LEASE_SLOW
from kube_vitals.subjects.leases.state import LeaseSignal

_CONTROLLER_MANAGER = LEASES.ref("kube-system", "kube-controller-manager")


def leaderless_writers(survey: Survey, deletions: list[Detection[Deletion]]) -> Iterator[Link]:
    signal, unheld = survey.get(ControllerSignal), survey.once(unheld_locks)
    if not unheld:
        return
    # What each field manager's locks, and each domain's, say. None stands for a lock that has a leader.
    by_manager: dict[str, set[Detection[Locks] | None]] = defaultdict(set)
    by_domain: dict[str, set[Detection[Locks] | None]] = defaultdict(set)
    for lock in survey.of(LeaseSignal).verdicts():
        if lock.lock and is_particular(lock.lock.record.manager):
            by_manager[lock.lock.record.manager].add(unheld.get(lock.ref))
        if named := domain_in_lock(lock.ref.name):
            by_domain[named].add(unheld.get(lock.ref))

    def suspects(finalizer: str, group: str, managers: list[str]) -> Iterator[tuple[set[Detection[Locks] | None], str]]:
        if finalizer in CONTROLLER_MANAGERS_OWN:
            yield {unheld.get(_CONTROLLER_MANAGER)}, f"the controller manager removes the finalizer {finalizer}"
        for manager in sorted(by_manager.keys() & managers):
            # One tool can write both a lock and a finalizer of unrelated programs. A controller bears its type's name.
            if manager.partition("-")[0] in re.split(r"[./-]", f"{finalizer}.{group}"):
                yield by_manager[manager], f"{manager} both added the finalizer {finalizer} and wrote that lock"
        domain = finalizer.partition("/")[0]
        while domain and domain not in by_domain:
            domain = domain.partition(".")[2]
        if domain:
            yield by_domain[domain], f"that lock is the only one in {domain}, the domain of the finalizer {finalizer}"

    @cache
    def sole_suspect(
        finalizer: str, group: str, added_by: tuple[tuple[str, str], ...]
    ) -> tuple[Detection[Locks] | None, str]:
        locks, why = next(
            suspects(finalizer, group, [manager for name, manager in added_by if name == finalizer]), (set(), "")
        )
        return next(iter(locks)) if len(locks) == 1 else None, why

    for effect in deletions:
        type_, found = effect.about.type, effect.about.objects[0]
        for finalizer in found.finalizers:
            cause, why = sole_suspect(finalizer, type_.group, found.managers)
            if cause and not (signal and signal.directory.ownership.attribution(type_, found, finalizer).candidates):
                yield Link(cause, effect, why, likely=True)


def unheld_locks(survey: Survey) -> dict[ObjectRef, Detection[Locks]]:
    running = (LEASE_SLOW, LEADER_FLAPPING)
    return {
        one.ref: locks for locks in survey.detected(Locks) if locks.kind not in running for one in locks.about.verdicts
    }
