"""Plays a history of requests and container runs to the inflight signal, as its input would. Times start at 0."""

import itertools
import math
import random
from typing import NamedTuple

from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.controllers.objects import PodObject, WorkloadObject
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.state import FOLLOWED, ControllerSignal
from kube_vitals.subjects.controllers.workloads import WorkloadRecord
from kube_vitals.subjects.loads.objects import PATH
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.loads.watch.page import parse
from lab import manifests, node_status
from lab.incidents import loading
from tests.world import World, decoded

EPOCH = 1_800_000_000
USER = "system:serviceaccount:apps:operator"
MIB = 2**20
COLUMNS = (
    *("PriorityLevelName", "FlowSchemaName", "QueueIndex", "RequestIndexInQueue", "FlowDistingsher", "ArriveTime"),
    *("InitialSeats", "FinalSeats", "AdditionalLatency", "StartTime", "UserName", "Verb", "APIPath", "Namespace"),
    *("Name", "APIVersion", "Resource", "SubResource"),
)


def row(user, verb, path, arrived, started=None):
    times = {"ArriveTime": manifests.timestamp(arrived), "StartTime": manifests.timestamp(started or arrived)}
    cells = {"RequestIndexInQueue": "-1", "FlowDistingsher": user, **times}
    return cells | {"PriorityLevelName": "workload-low", "UserName": user, "Verb": verb, "APIPath": path}


def own_row(now):
    return row("system:serviceaccount:monitoring:kube-vitals", "get", PATH, now) | {
        "PriorityLevelName": "workload-high"
    }


def page_text(rows, columns=COLUMNS):
    table = [columns, *([cells.get(name, "") for name in columns] for cells in rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    lines = (
        "".join(f"{cell},".ljust(width) for cell, width in zip(line[:-1], widths, strict=False)) + line[-1]
        for line in table
    )
    return "".join(f"{line}\n" for line in lines).encode()


class Request(NamedTuple):
    verb: str
    began: float
    ended: float
    # When the API server's histogram counts it as a complete streaming list.
    counted: float = math.inf
    user: str = USER
    path: str = "/api/v1/secrets"
    server: int = 0


class ContainerRun(NamedTuple):
    started: float
    ended: float
    oom: bool


class LoadWorld(World):
    """`balancer` is "connection" or "request". `secrets_mib` is the API server's estimate of their size."""

    def __init__(self, clock, servers=1, balancer="connection", **settings):
        super().__init__(clock, **settings)
        self.signal, self.controllers = self.vitals.get(LoadSignal), self.vitals.get(ControllerSignal)
        self.requests = []
        self.secrets_mib = 0
        self.server_restarts_at = math.inf
        self.on_step = lambda: None
        self._servers, self._balancer, self._random = servers, balancer, random.Random(1)
        self._turns, self._metrics_due = itertools.cycle(range(servers)), 0
        # (workload, pod) -> its runs, and when it is deleted
        self._pods, self._deleted = {}, {}
        self._workloads, self._written = {}, {}
        self.signal.servers.found(servers, servers)
        for type_ in ("secrets", *map(str, FOLLOWED)):
            self.cache_of(type_)
        if self.controllers:
            self.controllers.first_pass_done = True

    def stream(self, began, seconds, *, complete=True, **where):
        """A complete stream is counted a second after its row goes."""
        counted = began + seconds if complete else math.inf
        self.requests.append(Request("watch", began, began + seconds - complete, counted, **where))

    def list(self, began, seconds, **where):
        self.requests.append(Request("list", began, began + seconds, **where))

    def run(self, started, ended=math.inf, *, oom=False, workload="operator", pod="a", limit="400Mi"):
        if workload not in self._workloads:
            manifest = loading.deployment("apps", workload, "operator", limit)
            manifest["metadata"] |= {"uid": workload, "annotations": {"kube-vitals/controller": "true"}}
            self._workloads[workload] = manifest
        self._pods.setdefault((workload, pod), []).append(ContainerRun(started, ended, oom))

    def delete_pod(self, at, pod="a"):
        self._deleted["operator", pod] = at

    def scale_to_zero(self):
        self._workloads["operator"]["spec"]["replicas"] = 0
        for _, pod in self._pods:
            self.delete_pod(0, pod)

    def play(self, until):
        while (now := self.clock.elapsed) < until:
            if self.controllers:
                self._write_pods(now - 1)  # the kubelet's lag
            line = next(self._turns)
            server = line if self._balancer == "connection" else self._random.randrange(self._servers)
            listed = [one for one in self.requests if one.server == server and one.began <= now < one.ended]
            rows = [row(one.user, one.verb, one.path, EPOCH + one.began) for one in listed]
            self.signal.observe(f"server-{line}", parse(page_text([*rows, own_row(EPOCH + now)])))
            if self.apiservers and (now >= self._metrics_due or self.signal.awaits_histogram()):
                self._read_metrics(now)
            self.on_step()
            self.clock.advance(0.5 if self.signal.is_busy() else 2)
        return self

    def play_unread(self, seconds):
        self.signal.note_failure(Failure(Reason.UNAVAILABLE, "connection refused"))
        self.clock.advance(seconds)

    def states_until(self, until):
        """Each state of the informer in turn: None, "loading" or "synced"."""
        seen = []
        self.on_step = lambda: seen.append((state := self.state()) and ("synced" if state.synced else "loading"))
        self.play(until).on_step = lambda: None
        return [state for state, _ in itertools.groupby(seen)]

    def kinds_until(self, until):
        """Every kind of finding that shows at any time."""
        kinds = set()
        while self.clock.elapsed < until:
            kinds |= {finding["kind"] for finding in self.play(self.clock.elapsed + 5).report()["findings"]}
        return kinds

    def state(self, resource="secrets"):
        found = [
            one.state for one in self.vitals.informer_rows() if one.source != "self" and one.type.resource == resource
        ]
        assert len(found) <= 1
        return found[0] if found else None

    def finding(self, kind):
        [found] = [finding for finding in self.report()["findings"] if finding["kind"] == kind]
        return found

    def _read_metrics(self, now):
        self._metrics_due, server = now + 30, self._random.randrange(self._servers)
        restarted = now >= self.server_restarts_at
        since, process = (self.server_restarts_at, EPOCH + self.server_restarts_at) if restarted else (0, server + 1)
        served = (one for one in self.requests if one.server == server)
        counted = [one.counted - one.began for one in served if since <= one.counted <= now]
        name, labels = "apiserver_watch_list_duration_seconds", 'group="",resource="secrets"'
        lines = [
            f"{name}_count{{{labels}}} {len(counted)}",
            f"{name}_sum{{{labels}}} {sum(counted)}",
            f'{name}_bucket{{{labels},le="0.8"}} {sum(seconds <= 0.8 for seconds in counted)}',
            f"apiserver_resource_size_estimate_bytes{{{labels}}} {self.secrets_mib * MIB or -1}",
        ]
        self.server_metrics("\n".join(lines), process=process)

    def _write_pods(self, now):
        for workload, manifest in self._workloads.items():
            begun = {
                pod: tuple(
                    run._replace(ended=run.ended if run.ended <= now else None) for run in runs if run.started <= now
                )
                for (owner, pod), runs in self._pods.items()
                if owner == workload and runs[0].started <= now < self._deleted.get((owner, pod), math.inf)
            }
            if self._written.get(workload) != begun:
                self._written[workload] = begun
                record = WorkloadRecord.of("Deployment", decoded(manifest, WorkloadObject))
                pods = [_pod(manifest, name, runs) for name, runs in begun.items()]
                self.controllers.directory.observe(record, self.clock.now()).observe_pods(pods, self.clock.now(), 0)
                self.controllers.rejoin()
        self.controllers.rejoin(changed=False)


def _pod(workload, name, runs):
    name, created = f"{workload['metadata']['name']}-{name}", manifests.timestamp(EPOCH + runs[0].started, whole=True)
    pod = manifests.pod(name, "apps", workload["spec"]["template"]["spec"], uid=name, creationTimestamp=created)
    pod["status"] = {}
    exits = [
        node_status.Exit(137 if run.oom else 1, EPOCH + run.started, EPOCH + run.ended, run.oom)
        for run in runs
        if run.ended is not None
    ]
    last, restarts = exits[-1] if exits else None, len(runs) - 1
    if runs[-1].ended is None:
        pod["status"] = node_status.running(pod, since=EPOCH + runs[-1].started, restarts=restarts, last=last)
    else:
        pod["status"] = node_status.backing_off(pod, last, restarts=restarts)
    return PodRecord.of(decoded(pod, PodObject))._replace(ready_changed=EPOCH + (runs[-1].ended or runs[-1].started))
