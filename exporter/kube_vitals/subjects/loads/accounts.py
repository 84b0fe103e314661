"""What the controllers signal knows of the programs behind a user name. The list of requests names no pod."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kube_vitals.model.resources import PODS
from kube_vitals.subjects.controllers.controller import MAX_PODS, Controller
from kube_vitals.subjects.controllers.roles import USER_PREFIX
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.workloads import WorkloadId
from kube_vitals.subjects.leases.state import LeaseSignal

# Their pods may be hidden, but under these names they list only for their informers.
COMPONENTS = ("system:kube-controller-manager", "system:kube-scheduler", "system:cloud-controller-manager")


class Life(NamedTuple):
    """One run of a container, past or present. Times are whole seconds on its node's clock."""

    workload: WorkloadId
    pod: str
    started: float
    ended: float | None = None
    out_of_memory: bool = False
    # When its pod became a leader. Many controllers start their informers only then.
    elected: float = 0


class Accounts:
    def __init__(self, controllers: ControllerSignal | None, leases: LeaseSignal | None) -> None:
        self._signal = controllers
        self._leases = leases

    def sees_pods(self) -> bool:
        return bool(self._signal and self._signal.first_pass_done and self._signal.is_watched(PODS))

    def may_be_a_controller(self, user: str) -> bool:
        signal = self._signal
        if not signal or signal.of_user(user) or not (self.sees_pods() and signal.directory.roles.complete):
            return True
        # With a controller's rights and no workload, it may run outside the cluster.
        return tuple(user.removeprefix(USER_PREFIX).split(":")) in signal.directory.roles.reconcilers

    def controllers(self, user: str) -> Sequence[Controller]:
        if self._signal and user in COMPONENTS:
            return [one for one in self._signal.controllers() if f"system:{one.record.component}" == user]
        return self._signal.of_user(user) if self._signal else ()

    def name(self, user: str) -> str:
        """Its workload, if it has just one."""
        controllers = self.controllers(user)
        return str(controllers[0].workload) if len(controllers) == 1 else user

    def lives(self, user: str) -> Sequence[Life] | None:
        """None unless all of its controllers' pods are known. Pods in deletion and parked workloads have none."""
        controllers = self.controllers(user)
        if not controllers or any(one.pods is None or len(one.pods) >= MAX_PODS for one in controllers):
            return None
        return [life for one in controllers if one.record.wanted for life in self._lives_of(one)]

    def last_start(self) -> float:
        return self._signal.newest_start if self._signal else 0

    def _lives_of(self, controller: Controller) -> Iterator[Life]:
        for run in controller.runs:
            yield Life(controller.workload, run.pod, run.started, run.ended, run.reason == "oom_killed")
        locks = self._leases.locks if self._leases else {}
        held = [locks[ref].record for ref in controller.locks if ref in locks]
        for pod, container in controller.containers():
            if container.running_since and not container.init:
                elections = (record.acquired or 0 for record in held if record.holder.startswith(pod.host))
                yield Life(controller.workload, pod.name, container.running_since, elected=min(elections, default=0))
