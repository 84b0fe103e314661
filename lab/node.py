"""A stand-in for a node and its kubelet. It runs real programs as pods, or just writes the status of one."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Self

from lab import manifests, node_status
from lab.api import ApiError, Json, object_path
from lab.background import Repeater
from lab.cluster import Cluster
from lab.node_events import Recorder
from lab.node_logs import LogServer
from lab.node_runs import Program, Run
from lab.node_status import Exit
from lab.waiting import wait_for

# In units of the first back-off, which is 10 s on a real node: it doubles up to 5 min, and a run of 10 min resets it.
_LONGEST_BACKOFF, _RESET_AFTER = 30, 60


class Node:
    """Takes every pod whose first container's image is in `images`, and leaves the others alone.

    `backoff` is the first wait between restarts; as on a real node, the very first restart does not wait.
    Use as a context manager.
    """

    def __init__(self, cluster: Cluster, name: str = "lab-node", backoff: float = 10) -> None:
        self.name = name
        self.backoff = backoff
        self.images: dict[str, Program] = {}
        self.logs = LogServer(cluster)
        self._cluster, self._api = cluster, cluster.api
        self._runs: list[tuple[Json, Run]] = []
        self._workers: dict[str, tuple[threading.Thread, threading.Event]] = {}
        self.record_event = Recorder(self._api, name).record
        self._lost = False
        self._closing = False
        self._node = self._api.create(manifests.manifest("v1", "Node", name))
        self.set_reachable(True)
        self._loop = Repeater(self._take_pods, 0.5)

    def set_reachable(self, reachable: bool) -> None:
        """Write the Node's Ready condition: True, or the Unknown that the node controller gives a silent node."""
        now = manifests.timestamp(time.time(), whole=True)
        state, reason = ("True", "KubeletReady") if reachable else ("Unknown", "NodeStatusUnknown")
        status = {
            "conditions": [{"type": "Ready", "status": state, "reason": reason, "lastTransitionTime": now}],
            # The only address that the API server can dial for logs.
            "addresses": [{"type": "InternalIP", "address": self.logs.host}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.logs.port}},
        }
        self._api.request(f"{object_path(self._node)}/status", "PATCH", {"status": status})

    def lose(self) -> None:
        """The kubelet falls silent. Its pods still show as Running, and their deletions never finish."""
        self._lost = True
        self.set_reachable(False)
        taints = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]
        self._api.patch(self._node, {"spec": {"taints": taints}})
        for pod in self._list(f"/api/v1/pods?fieldSelector=spec.nodeName={self.name}"):
            self._write(pod, node_status.stranded)

    def pods(self, workload: Json, count: int = 1) -> list[Json]:
        """Wait until the workload has `count` pods that are not in deletion, and return them, oldest first."""
        labels = ",".join(f"{key}={value}" for key, value in workload["spec"]["selector"]["matchLabels"].items())
        path = f"/api/v1/namespaces/{workload['metadata']['namespace']}/pods?labelSelector={labels}"

        def enough() -> list[Json]:
            alive = [pod for pod in self._list(path) if "deletionTimestamp" not in pod["metadata"]]
            return sorted(alive, key=lambda pod: pod["metadata"]["creationTimestamp"]) if len(alive) >= count else []

        return wait_for(enough, f"{count} pods of {workload['metadata']['name']}")

    def runs(self, workload: Json) -> list[Run]:
        """Every run so far of the workload's pods, oldest first."""
        labels, namespace = workload["spec"]["selector"]["matchLabels"], workload["metadata"]["namespace"]
        return [
            run
            for pod, run in list(self._runs)
            if pod["metadata"]["namespace"] == namespace and labels.items() <= pod["metadata"].get("labels", {}).items()
        ]

    def set_running(
        self, pod: Json, *, ready: bool = True, restarts: int = 0, last: Exit | None = None, since: float | None = None
    ) -> Json:
        since = since or (last.finished if last else time.time())
        self._serve_previous_log(pod, last)
        return self._write(pod, partial(node_status.running, since=since, ready=ready, restarts=restarts, last=last))

    def set_crash_looping(self, pod: Json, last: Exit, *, restarts: int, delay: float = 300) -> Json:
        self._serve_previous_log(pod, last)
        written = self._write(pod, partial(node_status.backing_off, last=last, restarts=restarts, delay=delay))
        container, where = written["spec"]["containers"][0]["name"], node_status.pod_reference(written)
        self.record_event(
            written, "Warning", "BackOff", f"Back-off restarting failed container {container} in pod {where}"
        )
        return written

    def set_terminated(
        self, pod: Json, run: Exit, *, restarts: int = 0, last: Exit | None = None, final: bool = False
    ) -> Json:
        self._serve_previous_log(pod, last)
        return self._write(pod, partial(node_status.terminated, run=run, restarts=restarts, last=last, final=final))

    def set_waiting(self, pod: Json, reason: str, message: str = "") -> Json:
        return self._write(pod, partial(node_status.waiting, reason=reason, message=message))

    def set_init_container(self, pod: Json, status_of: Callable[[Json], Json]) -> Json:
        return self._write(pod, partial(node_status.with_init_container, status_of=status_of))

    def set_unmountable(self, pod: Json, secret: str) -> Json:
        """The status says only ContainerCreating."""
        message = f'MountVolume.SetUp failed for volume "cert" : secret "{secret}" not found'
        self.record_event(pod, "Warning", "FailedMount", message)
        return self.set_waiting(pod, "ContainerCreating")

    def set_evicted(self, pod: Json, message: str = "The node was low on resource: memory. ") -> Json:
        self.record_event(pod, "Warning", "Evicted", message)
        return self._write(pod, partial(node_status.evicted, message=message))

    def set_unschedulable(self, pod: Json, message: str = "0/1 nodes are available: 1 Insufficient memory.") -> Json:
        return self._write(pod, partial(node_status.unschedulable, message=message), bind=False)

    def set_not_bound(self, pod: Json, webhook: str) -> Json:
        return self._write(pod, partial(node_status.not_bound, webhook=webhook), bind=False)

    def remove(self, pod: Json) -> None:
        """Finish a pod's deletion, as the kubelet does once its containers have stopped."""
        self._api.delete(pod, gracePeriodSeconds=0)

    def record_probe_kill(self, pod: Json, at: float | None = None) -> None:
        """A probe's kill leaves nothing in the status but an exit code. Only these Events tell of it."""
        container = pod["spec"]["containers"][0]["name"]
        for _ in range(3):
            self.record_event(pod, "Warning", "Unhealthy", "Liveness probe failed: HTTP probe failed: 500", at)
        self.record_event(
            pod, "Normal", "Killing", f"Container {container} failed liveness probe, will be restarted", at
        )
        for reason in ("Pulled", "Created", "Started"):
            self.record_event(pod, "Normal", reason, f"{reason} container {container}", at)

    def _serve_previous_log(self, pod: Json, last: Exit | None) -> None:
        if last:
            self.logs.previous[pod["metadata"]["namespace"], pod["metadata"]["name"]] = lambda: last.log

    def _write(self, pod: Json, status_of: Callable[[Json], Json], *, bind: bool = True) -> Json:
        path = object_path(pod)
        current = self._api.get(pod)
        if bind and not current["spec"].get("nodeName"):
            binding = manifests.manifest("v1", "Binding", pod["metadata"]["name"])
            self._api.request(f"{path}/binding", "POST", binding | {"target": {"kind": "Node", "name": self.name}})
        return self._api.request(f"{path}/status", "PATCH", {"status": status_of(current)})

    def _list(self, path: str) -> list[Json]:
        return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in self._api.request(path)["items"]]

    def _take_pods(self) -> None:
        if not self.images:
            return
        wanted = set()
        for pod in self._list("/api/v1/pods"):
            uid, spec = pod["metadata"]["uid"], pod["spec"]
            program = self.images.get(spec["containers"][0]["image"])
            if not program or spec.get("nodeName", self.name) != self.name or "deletionTimestamp" in pod["metadata"]:
                continue
            wanted.add(uid)
            if uid not in self._workers:
                stop = threading.Event()
                self._workers[uid] = (threading.Thread(target=self._work, args=(pod, program, stop), daemon=True), stop)
                self._workers[uid][0].start()
        for uid in self._workers.keys() - wanted:
            self._workers[uid][1].set()

    def _work(self, pod: Json, program: Program, stop: threading.Event) -> None:
        """Run the pod until it is deleted, or ends for good."""
        last, restarts, delay = None, 0, 0.0
        while not stop.is_set():
            try:
                run = Run(self._cluster, pod, program)
            except OSError:  # Its service account may not exist yet.
                stop.wait(0.5)
                continue
            self._runs.append((pod, run))
            self.logs.current[pod["metadata"]["namespace"], pod["metadata"]["name"]] = run.process.output
            running = partial(self._try, self.set_running, pod, restarts=restarts, last=last, since=run.started)
            running(ready=False)
            if self._closing:
                run.process.kill()
            ended = run.supervise(stop, running, partial(self._try, self.record_probe_kill, pod))
            policy = pod["spec"]["restartPolicy"]
            final = stop.is_set() or policy == "Never" or (policy == "OnFailure" and not ended.code)
            self._try(self.set_terminated, pod, ended, restarts=restarts, last=last, final=final)
            if final:
                break
            if ended.finished - ended.started > _RESET_AFTER * self.backoff:
                delay = 0
            if delay:
                self._try(self.set_crash_looping, pod, ended, restarts=restarts, delay=delay)
                stop.wait(ended.finished + delay - time.time())
            last, restarts = ended, restarts + 1
            delay = min(max(2 * delay, self.backoff), _LONGEST_BACKOFF * self.backoff)
        stop.wait()
        self._try(self.remove, pod)

    def _try(self, write: Callable[..., object], *arguments: object, **options: object) -> None:
        """The pod may be gone at any moment, and a closing or lost node leaves its pods as they are."""

        def written() -> bool:
            try:
                if not (self._closing or self._lost):
                    write(*arguments, **options)
            except ApiError as error:
                if error.status != 404:
                    raise
            return True

        wait_for(written, "a write to a pod")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._loop.stop()
        for _thread, stop in self._workers.values():
            stop.set()
        for _pod, run in list(self._runs):
            run.process.kill()
        for thread, _stop in self._workers.values():
            thread.join(10)
        self.logs.close()
