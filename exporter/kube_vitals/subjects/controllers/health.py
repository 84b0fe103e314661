"""Whether a controller runs, from the status of its workload and its pods. One look is enough; history only adds.

A crash loop is three exits, the last run under 15 minutes; or up to three hours if the earlier runs were about as long.
It is over once the container is Ready and has run 1.5 times as long as its failed runs plus 20 s, so the finding stays
while it is briefly up. One crashing pod beside a working one is a note, unless it holds the locks.
"""

from enum import StrEnum
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import MAX_PODS, SHORT_RUN, Controller
from kube_vitals.subjects.controllers.known_failures import KnownFailure
from kube_vitals.subjects.controllers.pods import Container, PodRecord, Run

_EXITS_TO_REPORT = 3
_LONGEST_LOOP = 3 * 3600
# How long a pod may take to become Ready when nothing is known to be in its way, and when something is.
_START_GRACE = 300
_OBSTACLE_GRACE = 120
_WAITING_FOR = {
    **dict.fromkeys(("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"), "image"),
    **dict.fromkeys(("CreateContainerConfigError", "CreateContainerError", "RunContainerError"), "configuration"),
}


class State(StrEnum):
    RUNNING = "running"
    STARTING = "starting"
    UNKNOWN = "unknown"
    # It runs, and does no good. Later subjects judge these.
    FAILING = "failing"
    FIGHTING = "fighting"
    LOOPING = "looping"
    THROTTLED = "throttled"
    # Each of the rest is also a finding, with `controller_` before its name.
    OOM_KILLED = "oom_killed"
    CRASHING = "crashing"
    NOT_RUNNING = "not_running"
    FORBIDDEN = "forbidden"
    STALLED = "stalled"
    SCALED_TO_ZERO = "scaled_to_zero"
    REMOVED = "removed"


class Health(NamedTuple):
    state: State
    # One of a fixed set of words, listed in docs/signals.md.
    reason: str = ""
    since: float | None = None
    # The pod that shows the fault best, its container, and that container's last run.
    pod: PodRecord | None = None
    container: Container | None = None
    run: Run | None = None
    # The type that is forbidden, missing, loaded or left waiting.
    type: ResourceType | None = None
    failure: KnownFailure | None = None
    # The kubelet's, the scheduler's or the API server's own words.
    detail: str = ""

    @property
    def down(self) -> bool:
        """Whether it wants to run and cannot."""
        return self.run is not None or self.state is State.NOT_RUNNING

    @property
    def parked(self) -> bool:
        return self.state in (State.SCALED_TO_ZERO, State.REMOVED)


def judge(controller: Controller, now: float, stuck_after: float, leaders: frozenset[str] = frozenset()) -> Health:
    """`leaders` names the pods that hold its locks."""
    record = controller.record
    if controller.removed:
        return Health(State.REMOVED, since=controller.removed_at)
    if controller.pods is None:
        return Health(State.UNKNOWN)
    if not record.wanted:
        return Health(State.SCALED_TO_ZERO, since=controller.scaled_down_at)
    if any(_sound_pods(peer, now) for peer in controller.peers):
        return Health(State.RUNNING)
    loops = looping(controller, now)
    # A standby that does not take over is no help to a leader that keeps its lock through every crash.
    leader_loops = bool(leaders) and leaders <= {pod.name for pod, _ in loops}
    ready_beyond_sample = record.wanted > MAX_PODS and record.ready > sum(pod.ready for pod in controller.pods)
    if not leader_loops and (_sound_pods(controller, now) or ready_beyond_sample):
        return Health(State.RUNNING)
    if loops:
        return _crash(controller, *max(loops, key=lambda loop: (loop[1].restarts, loop[0].name)))
    obstacle = _obstacle(controller)
    since = controller.unready_since or now
    if controller.refused_pods and not controller.pods:
        since = min(since, controller.refused_pods.since)
    grace = _START_GRACE if obstacle.reason in ("not_ready", "no_pods") else min(stuck_after, _OBSTACLE_GRACE)
    return obstacle._replace(since=since) if now - since >= grace else Health(State.STARTING, since=since)


def looping(controller: Controller, now: float) -> list[tuple[PodRecord, Container]]:
    return [(pod, container) for pod, container in controller.containers() if _loops(controller, pod, container, now)]


def _sound_pods(controller: Controller, now: float) -> bool:
    return any(
        pod.ready and not any(_loops(controller, pod, container, now) for container in pod.containers)
        for pod in controller.live_pods()
    )


def _loops(controller: Controller, pod: PodRecord, container: Container, now: float) -> bool:
    run = container.last_run
    if run is None or (container.init and container.terminated and run.reason == "completed"):
        return False
    # A container that waits for its image or its configuration is not being restarted.
    if _WAITING_FOR.get(container.waiting) and container.waiting != "RunContainerError":
        return False
    recent = [known for known in controller.runs if run.ended - known.ended < SHORT_RUN + 3 * run.seconds]
    present = {known.name for known in controller.live_pods()}
    # Deleting the pod, which is what people try first, does not start the count again.
    inherited = sum(known.pod not in present and known.seconds < SHORT_RUN for known in recent)
    exits = run.number + 1
    if exits < _EXITS_TO_REPORT and inherited < _EXITS_TO_REPORT:
        return False
    own = [known for known in recent if (known.pod, known.container) == (pod.name, container.name)]
    if run.seconds > SHORT_RUN:
        regular = (run.ended - pod.created) / exits < 2 * run.seconds or len(own) >= _EXITS_TO_REPORT
        if run.seconds > _LONGEST_LOOP or not regular or run.reason == "unknown":
            return False
    if container.running_since is None:
        return True
    # It has recovered once it has clearly outlived the runs that failed. "unknown" is a node that went down.
    usual = max(known.seconds for known in (run, *own[-3:]) if known.seconds <= max(run.seconds, SHORT_RUN))
    proven_after = 1.5 * usual + 20 if pod.ready else max(1.5 * usual + 20, _START_GRACE)
    return run.reason != "unknown" and now - container.running_since < proven_after


def _crash(controller: Controller, pod: PodRecord, container: Container) -> Health:
    run = controller.last_run(container)
    assert run
    since = controller.first_exits.get((pod.name, container.name), run.ended)
    # A run's Events and log are read a moment after its status, and the verdict must not change in between.
    latest = [known for known in controller.runs_of(pod.name, container.name)[-3:] if known.ended >= since] or [run]
    alike = [known for known in latest[-2:] if (known.reason, known.exit_code) == (run.reason, run.exit_code)]
    failure = next((known.failure for known in reversed(alike) if known.failure), None)
    health = Health(State.CRASHING, "", since, pod, container, run)
    if run.reason == "oom_killed" or sum(known.reason == "oom_killed" for known in latest) >= 2:
        return health._replace(state=State.OOM_KILLED, reason="memory")
    if failure and failure.reason == "forbidden":
        return health._replace(state=State.FORBIDDEN, reason=failure.verb, type=failure.type, failure=failure)
    # A program that is told to stop while it loads says that its cache timed out. The probe is the reason.
    if any(known.probed for known in alike) and not (failure and failure.type):
        return health._replace(reason="probe", failure=failure)
    if failure:
        return health._replace(reason=failure.reason, type=failure.type, failure=failure)
    return health._replace(reason="exits")


def _obstacle(controller: Controller) -> Health:
    pods = sorted(controller.live_pods(), key=lambda pod: -pod.created)
    health = Health(State.NOT_RUNNING)
    for pod in pods:
        if pod.unschedulable:
            return health._replace(reason="unschedulable", pod=pod, detail=pod.unschedulable)
        for container in pod.containers:
            if reason := _WAITING_FOR.get(container.waiting):
                detail = f"{container.waiting}: {container.waiting_detail}".removesuffix(": ")
                return health._replace(reason=reason, pod=pod, container=container, detail=detail)
    refusal = controller.record.create_failure or controller.refused_pods
    if refusal and len(pods) < controller.record.wanted:
        message = refusal.message
        reason = "webhook" if 'webhook "' in message else "quota" if "quota" in message else "refused"
        return health._replace(reason=reason, detail=message)
    if pods:
        return health._replace(reason="not_ready", pod=pods[0])
    failed = max((pod for pod in controller.pods or () if pod.finished), key=lambda pod: pod.created, default=None)
    return health._replace(reason="no_pods", pod=failed, detail=failed.reason if failed else "")
