"""Whether the workload behind a lock that has run out still wants it.

It does not if it took the lock for one step of its start, or if it now leads by another, or works without any.
"""

from collections.abc import Iterator, Mapping

from kube_vitals.model.clock import Clock
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.directory import Directory
from kube_vitals.subjects.controllers.holders import bucket_component, holding_pod, is_anonymous, name_in_lock
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.progress import StatusWrites
from kube_vitals.subjects.controllers.rights import UPDATE
from kube_vitals.subjects.leases.lock import Claimants, Lock, host_of

# The API's times have whole seconds, and nodes' clocks differ.
_SLACK = 2


class WorkloadClaimants(Claimants):
    def __init__(
        self,
        directory: Directory,
        locks: Mapping[ObjectRef, Lock],
        status_writes: Mapping[ResourceType, StatusWrites],
        abandoned_after: float,
        clock: Clock,
    ) -> None:
        self._directory, self._locks, self._status_writes = directory, locks, status_writes
        self._abandoned_after = abandoned_after
        self._clock = clock

    def note_holders(self) -> None:
        """Remember which pod holds each lock, as its successor may have the same name."""
        for ref, controller in self._directory.by_lock.items():
            lock = self._locks.get(ref)
            if lock and (pod := self._holder(controller, lock)) and pod.live:
                lock.pods.setdefault(host_of(lock.record.holder), pod.uid)

    def ignores(self, ref: ObjectRef) -> bool:
        return ref in self._directory.ignored_locks

    def is_gone(self, ref: ObjectRef, pod_uid: str) -> bool:
        controller = self._directory.by_lock.get(ref)
        return controller is not None and all(pod.uid != pod_uid for pod in controller.live_pods())

    def wants(self, lock: Lock) -> bool | None:
        controller = self._directory.by_lock.get(lock.ref)
        if controller is None or controller.removed or controller.pods is None or not controller.record.wanted:
            return None
        if self.used_briefly(lock):
            return False
        later = list(self._renewed_later(controller, lock))
        if self._holder(controller, lock):
            return None if later and not bucket_component(lock.ref.name) else True
        if later:
            return False if any(self._replaces(controller, other, lock) for other in later) else None
        # A Job that shares its image may have left a mutex behind, under a host name that is none of its pods'.
        guessed = lock.ref in self._directory.unjoined and not is_anonymous(lock.record.holder)
        if guessed and name_in_lock(lock.ref.name) != controller.workload.name:
            return None
        return None if lock.age > self._abandoned_after and self._works_without(controller, lock) else True

    def used_briefly(self, lock: Lock) -> bool:
        controller, record = self._directory.by_lock.get(lock.ref), lock.record
        if controller is None:
            return False
        holder, written = self._holder(controller, lock), self._last_write(lock)
        pods = [holder] if holder else controller.live_pods()
        steps = [container for pod in pods for container in pod.containers if container.init and not container.sidecar]
        later = list(self._renewed_later(controller, lock))
        tenure = (record.renewed or 0) - (record.acquired or 0)
        if any(step.last_run and step.last_run.started <= written <= step.last_run.ended for step in steps):
            return bool(later) or not any(ref != lock.ref for ref in controller.locks)
        if not later or tenure > record.duration or bucket_component(lock.ref.name):
            return False
        other_program = all(other.record.manager != record.manager for other in later)
        return bool(steps) or (other_program and tenure < _SLACK)

    def _renewed_later(self, controller: Controller, lock: Lock) -> Iterator[Lock]:
        """Its controller's other locks that have a leader, or had one after this ran out."""
        for ref in controller.locks:
            other = self._locks.get(ref)
            if not other or other is lock or not other.record.holder or other.deleted_at:
                continue
            if not other.overdue or lock.age - other.age > lock.record.duration + other.record.duration:
                yield other

    def _replaces(self, controller: Controller, other: Lock, lock: Lock) -> bool:
        """Whether the pod that left `lock` behind never knew `other`."""
        first_pod = min((pod.created for pod in controller.live_pods()), default=self._clock.now())
        return other.record.created >= min(first_pod, self._last_write(lock)) and other.record.created > 0

    def _works_without(self, controller: Controller, lock: Lock) -> bool:
        if not any(pod.ready for pod in controller.live_pods()):
            return False
        ownership, ran_out = self._directory.ownership, self._last_write(lock) + lock.record.duration
        rights, ref = controller.rights, lock.ref
        meant_to_lead = not rights.grants or rights.allows(UPDATE, ref.type, ref.namespace, ref.name)
        return (not meant_to_lead and controller.record.revised and not controller.lost_rights) or any(
            (owner := ownership.of_status(type_, writes.manager, writes.namespaces[0]))
            and owner.controller is controller
            for type_, writes in self._status_writes.items()
            if writes.last > max(ran_out, self._clock.now() - lock.age / 2) and type_.group in rights.groups
        )

    def _holder(self, controller: Controller, lock: Lock) -> PodRecord | None:
        """The pod that last held it, unless that has gone. A namesake that came later is another pod."""
        name, written = holding_pod(controller, lock.record.holder), self._last_write(lock)
        return next(
            (pod for pod in controller.pods or () if pod.name == name and pod.created <= written + _SLACK), None
        )

    def _last_write(self, lock: Lock) -> float:
        return self._clock.now() - lock.age
