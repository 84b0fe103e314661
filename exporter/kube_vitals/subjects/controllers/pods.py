"""What is kept of a controller's pod."""

import re
import sys
from typing import NamedTuple, Self

from kube_vitals.model.dated import unix
from kube_vitals.model.records import Labels
from kube_vitals.model.text import shortened
from kube_vitals.subjects.controllers.known_failures import KnownFailure, recognise
from kube_vitals.subjects.controllers.objects import (
    ContainerSpec,
    ContainerStatus,
    DatedCondition,
    PodObject,
    StateDetail,
)

_QUANTITY = re.compile(r"(\d{1,20}(?:\.\d{0,9})?(?:[eE]\d{1,2})?)(m|[kMGTPE]|[KMGTPE]i)?")
_SCALES = {None: 1, "m": 0.001, "k": 1000} | {
    unit + binary: (1024 if binary else 1000) ** power for power, unit in enumerate("KMGTPE", 1) for binary in ("", "i")
}
_EXIT_REASONS = {
    "OOMKilled": "oom_killed",
    "Completed": "completed",
    "Unknown": "unknown",
    "ContainerStatusUnknown": "unknown",
}
_WAITING_FOR = {
    **dict.fromkeys(("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"), "image"),
    **dict.fromkeys(("ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"), "image"),
    **dict.fromkeys(("CreateContainerConfigError", "CreateContainerError", "RunContainerError"), "configuration"),
}
_BACKOFF = re.compile(r"back-off (?:(\d{1,3})m)?(\d{1,3}(?:\.\d{1,9})?)s", re.IGNORECASE)
_NOT_STARTED = ("StartError", "ContainerCannotRun")
_NOT_SCHEDULED = ("Unschedulable", "SchedulerError")
# The values of Run.reason.
EXIT_REASONS = ("oom_killed", "error", "completed", "unknown")


class Run(NamedTuple):
    """One life of a container, now over. Times are Unix times on its node's clock."""

    pod: str
    container: str
    # How many runs came before it in this pod.
    number: int
    started: float
    ended: float
    reason: str
    exit_code: int
    failure: KnownFailure | None = None
    # Whether the kubelet ended it for failing a liveness or startup probe.
    probed: bool = False
    # The runtime's words, if it could not start the program.
    start_error: str = ""

    @property
    def seconds(self) -> float:
        return max(0, self.ended - self.started)

    @property
    def ending(self) -> str:
        """Such as "OOMKilled" or "exit code 1 (lost leadership)"."""
        if self.reason == "oom_killed":
            return "OOMKilled"
        if self.start_error:
            return "StartError"
        known = self.failure.reason.replace("_", " ") if self.failure else "killed by a probe" if self.probed else ""
        return f"exit code {self.exit_code} ({known})" if known else f"exit code {self.exit_code}"


class Container(NamedTuple):
    name: str
    init: bool
    # The limit in force, which may be its pod's.
    memory_limit: int | None
    restarts: int
    running_since: float | None
    # The kubelet's reason, such as ImagePullBackOff, and its words.
    waiting: str
    waiting_detail: str
    # Whether it has ended and the kubelet has not yet put it up for a restart. Its log is then not the previous one.
    terminated: bool
    last_run: Run | None
    # The run before that, while the status shows both.
    earlier_run: Run | None = None
    # An init container that is meant to keep running.
    sidecar: bool = False
    # Whether `memory_limit` is the whole pod's.
    shares_limit: bool = False
    # The limit that its spec asks for, while a resize has not yet brought it into force.
    pending_limit: int | None = None

    @property
    def obstacle(self) -> str:
        """What it waits for, if that is "image" or "configuration"."""
        return _WAITING_FOR.get(self.waiting, "")

    @property
    def backoff(self) -> float:
        """The kubelet's pause before the restart that it waits for; 0 if it waits for none."""
        if self.waiting != "CrashLoopBackOff":
            return 0
        found = _BACKOFF.match(self.waiting_detail)
        return 60 * int(found[1] or 0) + float(found[2]) if found else 300

    @property
    def failed_runs(self) -> list[Run]:
        """An ordinary init container is meant to end, and runs again whenever its node restarts."""
        runs = [run for run in (self.earlier_run, self.last_run) if run]
        return [] if runs and self.init and not self.sidecar and runs[-1].reason == "completed" else runs

    @classmethod
    def of(cls, pod: str, spec: ContainerSpec, status: ContainerStatus, pod_limit: int | None, *, init: bool) -> Self:
        state = status.state
        end = state.terminated or status.last_state.terminated
        # The count rises when the next run starts, not when one ends.
        number = max(0, status.restart_count - 1) if state.running else status.restart_count
        earlier = status.last_state.terminated if state.terminated and number else None
        asked = memory_bytes(spec.resources.limits.memory)
        limit = memory_bytes(status.resources.limits.memory) or asked or pod_limit
        return cls(
            sys.intern(spec.name),
            init,
            limit,
            status.restart_count,
            unix(state.running.started_at) if state.running else None,
            shortened(state.waiting.reason, 60) if state.waiting else "",
            shortened(state.waiting.message, 300) if state.waiting else "",
            state.terminated is not None,
            _run(pod, spec.name, number, end) if end else None,
            _run(pod, spec.name, number - 1, earlier) if earlier else None,
            init and spec.restart_policy == "Always",
            bool(pod_limit) and not asked,
            asked if asked != limit else None,
        )


class PodRecord(NamedTuple):
    name: str
    uid: str
    node: str
    # What the program takes for its host name, and so for its identity in an election.
    host: str
    created: float
    phase: str
    # Why it failed as a whole, such as Evicted.
    reason: str
    deleting: bool
    ready: bool
    # When it last became Ready or stopped being so.
    ready_changed: float
    # The scheduler's words, if it finds no node or cannot bind the pod to one.
    unschedulable: str
    containers: tuple[Container, ...]
    # Its own, which may be more than its template's.
    labels: Labels = ()
    # The kubelet's words on why it failed as a whole.
    message: str = ""
    # Only the node controller makes a pod not Ready and leaves this true, unless the pod has readiness gates.
    containers_ready: bool = False
    # The end of its grace period, if it is being deleted.
    due: float | None = None

    @property
    def revision(self) -> tuple[str, ...]:
        """The same for pods that were made from the same template."""
        return tuple(value for key, value in self.labels if key.endswith(("template-hash", "revision-hash")))

    @property
    def running_since(self) -> float:
        """When the last of its containers started."""
        return max((one.running_since for one in self.containers if one.running_since), default=self.ready_changed)

    @property
    def awaits_kubelet(self) -> bool:
        """Whether it has a node, and the kubelet has not got as far as any container."""
        return bool(self.node) and all(
            one.waiting in ("ContainerCreating", "PodInitializing") for one in self.containers
        )

    @property
    def finished(self) -> bool:
        return self.phase in ("Failed", "Succeeded")

    @property
    def live(self) -> bool:
        return not self.finished and not self.deleting

    @classmethod
    def of(cls, pod: PodObject) -> Self:
        meta, spec, status = pod.metadata, pod.spec, pod.status
        conditions = {condition.type: condition for condition in status.conditions}
        ready, scheduled = conditions.get("Ready"), conditions.get("PodScheduled")
        statuses = {entry.name: entry for entry in (*status.init_container_statuses, *status.container_statuses)}
        created = min(filter(None, (unix(meta.creation_timestamp), unix(status.start_time))), default=0)
        unschedulable = scheduled is not None and scheduled.status == "False" and scheduled.reason in _NOT_SCHEDULED
        limit = memory_bytes(spec.resources.limits.memory)
        return cls(
            meta.name,
            meta.uid,
            spec.node_name,
            spec.node_name if spec.host_network else spec.hostname or meta.name[:63].rstrip("-."),
            created,
            sys.intern(status.phase),
            shortened(status.reason, 60),
            meta.deletion_timestamp is not None,
            ready is not None and ready.status == "True",
            (unix(ready.last_transition_time) if ready else None) or created,
            shortened(scheduled.message or scheduled.reason, 300) if scheduled and unschedulable else "",
            tuple(
                Container.of(meta.name, container, statuses.get(container.name, ContainerStatus()), limit, init=init)
                for containers, init in ((spec.containers, False), (spec.init_containers, True))
                for container in containers
            ),
            tuple(sorted(meta.labels.items())),
            shortened(status.message, 300),
            conditions.get("ContainersReady", DatedCondition()).status == "True",
            unix(meta.deletion_timestamp),
        )


def memory_bytes(quantity: str) -> int | None:
    found = _QUANTITY.fullmatch(quantity)
    return int(float(found[1]) * _SCALES[found[2]]) or None if found else None


def _run(pod: str, container: str, number: int, end: StateDetail) -> Run | None:
    ended = unix(end.finished_at)
    if ended is None:
        return None
    # Exit code 137 is any SIGKILL, a probe's too. Only the runtime's own word means memory.
    reason = _EXIT_REASONS.get(end.reason, "error" if end.exit_code else "completed")
    started = unix(end.started_at) or ended
    run = Run(pod, sys.intern(container), number, started, ended, reason, end.exit_code)
    if end.reason in _NOT_STARTED:  # the program never ran, so the message is not its own
        return run._replace(start_error=shortened(end.message or end.reason, 300))
    return run._replace(failure=recognise(end.message))
