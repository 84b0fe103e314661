"""The status that a kubelet writes for a pod. The first container is the one that matters; any others just run."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lab import manifests
from lab.api import Json

# The kubelet's limits on a termination message: from its file, and from the log.
_MESSAGE_BYTES = 4096
_LOG_MESSAGE_BYTES, _LOG_MESSAGE_LINES = 2048, 80


def _container_id() -> str:
    return f"lab://{uuid.uuid4().hex}"


def _time(seconds: float) -> str:
    return manifests.timestamp(seconds, whole=True)


@dataclass(frozen=True)
class Exit:
    """How one run of a container ended. `message` is what it wrote to its termination log."""

    code: int
    started: float
    finished: float
    oom: bool = False
    message: str = ""
    log: str = ""
    # Where the runtime gives another than the usual one, such as StartError or Unknown.
    reason: str = ""
    container_id: str = field(default_factory=_container_id)

    def state(self, container: Json) -> Json:
        message = self.message.encode()[-_MESSAGE_BYTES:]
        if not message and self.code and container.get("terminationMessagePolicy") == "FallbackToLogsOnError":
            message = "".join(self.log.splitlines(keepends=True)[-_LOG_MESSAGE_LINES:]).encode()[-_LOG_MESSAGE_BYTES:]
        details = {
            "exitCode": self.code,
            "reason": self.reason or ("OOMKilled" if self.oom else "Error" if self.code else "Completed"),
            "message": message.decode(errors="replace"),
            "startedAt": _time(self.started),
            "finishedAt": _time(self.finished),
            "containerID": self.container_id,
        }
        return {"terminated": details}


def exited(code: int = 1, *, after: float = 30, ago: float = 0, message: str = "", log: str = "") -> Exit:
    """A run that lasted `after` seconds and ended `ago` seconds ago."""
    finished = time.time() - ago
    return Exit(code, finished - after, finished, message=message, log=log)


def oom_killed(*, after: float = 30, ago: float = 0) -> Exit:
    finished = time.time() - ago
    return Exit(137, finished - after, finished, oom=True)


def start_error(message: str, *, ago: float = 0) -> Exit:
    """The runtime could not start the program. Such a run begins at the epoch."""
    return Exit(128, 0, time.time() - ago, message=message, reason="StartError")


def pod_reference(pod: Json) -> str:
    return "{name}_{namespace}({uid})".format(**pod["metadata"])


def running(pod: Json, *, since: float, ready: bool = True, restarts: int = 0, last: Exit | None = None) -> Json:
    return _status(pod, "Running", {"running": {"startedAt": _time(since)}}, ready, restarts, last)


def terminated(pod: Json, run: Exit, *, restarts: int = 0, last: Exit | None = None, final: bool = False) -> Json:
    """Just after `run` ended. `last` is the run before it. With `final`, it is not going to be restarted."""
    phase = "Running" if not final else "Failed" if run.code else "Succeeded"
    return _status(pod, phase, run.state(pod["spec"]["containers"][0]), False, restarts, last)


def backing_off(pod: Json, last: Exit, *, restarts: int, delay: float = 300) -> Json:
    """CrashLoopBackOff. `restarts` does not yet count the restart that is awaited."""
    minutes, seconds = divmod(delay, 60)
    duration = f"{minutes:g}m{seconds:g}s" if minutes else f"{seconds:g}s"
    container = pod["spec"]["containers"][0]["name"]
    message = f"back-off {duration} restarting failed container={container} pod={pod_reference(pod)}"
    return _status(
        pod, "Running", {"waiting": {"reason": "CrashLoopBackOff", "message": message}}, False, restarts, last
    )


def waiting(pod: Json, reason: str = "ContainerCreating", message: str = "") -> Json:
    """A container that never ran: ImagePullBackOff, ErrImagePull, CreateContainerConfigError..."""
    return _status(pod, "Pending", {"waiting": {"reason": reason, "message": message}}, False, 0, None)


def evicted(pod: Json, message: str) -> Json:
    status = terminated(pod, exited(137), final=True)
    status["conditions"].append(_condition(pod, "DisruptionTarget", True, "TerminationByKubelet", message))
    return status | {"reason": "Evicted", "message": message}


def stranded(pod: Json) -> Json:
    """What the node controller writes when the pod's node is lost. All else stays as the kubelet left it."""
    others = [condition for condition in pod["status"].get("conditions", []) if condition["type"] != "Ready"]
    return {"conditions": [*others, _condition(pod, "Ready", False)]}


def with_init_container(pod: Json, status_of: Callable[[Json], Json]) -> Json:
    """`status_of` is applied to the first init container. The others wait for it, unless it is a sidecar."""
    init = pod["spec"]["initContainers"][0]
    status = status_of(pod | {"spec": pod["spec"] | {"containers": [init]}})
    if init.get("restartPolicy") == "Always":
        others = running(pod, since=time.time())
    else:
        others = waiting(pod, "PodInitializing")
        status |= {"phase": "Pending", "conditions": others["conditions"]}
    return status | {
        "initContainerStatuses": status["containerStatuses"],
        "containerStatuses": others["containerStatuses"],
    }


def not_bound(pod: Json, webhook: str) -> Json:
    """What the scheduler writes when a webhook on pods/binding cannot be called."""
    message = f'running Bind plugin "DefaultBinder": Internal error occurred: failed calling webhook "{webhook}": EOF'
    return {"phase": "Pending", "conditions": [_condition(pod, "PodScheduled", False, "SchedulerError", message)]}


def unschedulable(pod: Json, message: str) -> Json:
    """What the scheduler writes."""
    return {"phase": "Pending", "conditions": [_condition(pod, "PodScheduled", False, "Unschedulable", message)]}


def _status(pod: Json, phase: str, state: Json, ready: bool, restarts: int, last: Exit | None) -> Json:
    main, *others = pod["spec"]["containers"]
    started = pod["status"].get("startTime") or pod["metadata"]["creationTimestamp"]
    first = _container(main, state, ready) | {"restartCount": restarts, "lastState": last.state(main) if last else {}}
    # A resize changes the spec at once, and this only when the kubelet has carried it out.
    reported = {old["name"]: old.get("resources") for old in pod["status"].get("containerStatuses", [])}
    if resources := reported.get(main["name"]) or main.get("resources"):
        first["resources"] = resources
    if "terminated" in state:
        first["containerID"] = state["terminated"]["containerID"]
    elif "running" in state:
        first["containerID"] = f"lab://{pod['metadata']['uid']}-{restarts}"
    elif last:
        first["containerID"] = last.container_id
    if phase == "Running":
        rest = [_container(other, {"running": {"startedAt": started}}, True) for other in others]
    else:
        rest = [_container(other, state, False) for other in others]
    containers = sorted([first, *rest], key=lambda container: container["name"])
    return {"phase": phase, "startTime": started, "containerStatuses": containers} | {
        "conditions": _conditions(pod, phase, [container["name"] for container in containers if not container["ready"]])
    }


def _container(spec: Json, state: Json, ready: bool) -> Json:
    named = {"name": spec["name"], "image": spec["image"], "imageID": ""}
    return named | {"state": state, "ready": ready, "started": "running" in state, "restartCount": 0}


def _conditions(pod: Json, phase: str, unready: Sequence[str]) -> list[Json]:
    reason, message = "", ""
    if phase in ("Failed", "Succeeded"):
        reason = "PodFailed" if phase == "Failed" else "PodCompleted"
    elif unready:
        reason, message = "ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]"
    return [
        _condition(pod, "Initialized", True),
        _condition(pod, "Ready", not unready, reason, message),
        _condition(pod, "ContainersReady", not unready, reason, message),
        _condition(pod, "PodScheduled", True),
    ]


def _condition(pod: Json, kind: str, true: bool, reason: str = "", message: str = "") -> Json:
    status = str(true)
    earlier = (old for old in pod["status"].get("conditions", []) if (old["type"], old["status"]) == (kind, status))
    changed = next((old["lastTransitionTime"] for old in earlier), _time(time.time()))
    return {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": changed}
