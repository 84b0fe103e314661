"""Many controllers, written straight to the API as the controller manager and a kubelet would write them.

Use it only where no controller manager runs, which would replace these pods with its own.
"""

import itertools
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from lab import manifests, node_status
from lab.api import Json, object_path
from lab.cluster import Cluster
from lab.incidents.controllers import RBAC, binding, rule
from lab.leader import Leader

T = TypeVar("T")
R = TypeVar("R")
_NAMESPACES = 20


@dataclass
class _Member:
    deployment: Json
    rights: list[Json]
    leader: Leader
    pod: Json
    failing: bool = False
    work_fails: bool = False


class Fleet:
    """Each controller has an account, a role of 20 rules, a Deployment, a pod, a lock and a new name."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._api = cluster, cluster.api
        self._serial = itertools.count()
        self._members: dict[str, _Member] = {}
        for number in range(_NAMESPACES):
            self._api.create(manifests.namespace(f"fleet-{number}"))

    def states(self) -> dict[str, str]:
        return {
            name: "oom_killed" if member.failing else "failing" if member.work_fails else "running"
            for name, member in self._members.items()
        }

    def add(self, count: int, *, failing: bool = False) -> list[str]:
        return _for_each(lambda number: self._add(number, failing), itertools.islice(self._serial, count))

    def install_type(self, name: str) -> Json:
        """Returns the manifest of an object that this member reconciles."""
        group = f"group{name.rpartition('-')[2]}.example.com"
        self._cluster.install_crd(manifests.crd("Kind0", group))
        return manifests.manifest(f"{group}/v1", "Kind0", "thing-00000", "fleet-0")

    def fail_work(self, name: str, objects: int = 3) -> list[Json]:
        """Give this member objects that have all failed for an hour."""
        thing, changed = self.install_type(name), manifests.timestamp(time.time() - 3600, whole=True)
        condition = {"type": "Ready", "status": "False", "reason": "AuthFailed", "lastTransitionTime": changed}
        writer = self._cluster.client(user_agent=name)

        def create(number: int) -> Json:
            place = {"name": f"thing-{number:05}", "namespace": f"fleet-{number % _NAMESPACES}"}
            status = {"conditions": [condition | {"message": f"request {uuid.uuid4()} was denied"}]}
            return writer.create(thing | {"metadata": place, "status": status})

        self._members[name].work_fails = True
        return _for_each(create, range(objects))

    def remove(self, names: Iterable[str]) -> None:
        _for_each(self._remove, names)

    def roll_out(self) -> None:
        """Every healthy one at once: a new pod becomes Ready, the old one goes, and the lock changes hands."""
        members = [member for member in self._members.values() if not member.failing]
        successors = _for_each(self._start_successor, members)
        _for_each(lambda pair: self._hand_over(*pair), zip(members, successors, strict=True))

    def _add(self, number: int, failing: bool) -> str:
        name, namespace = f"operator-{number}", f"fleet-{number % _NAMESPACES}"
        rules = [rule(f"group{number}.example.com", f"kind{each}s kind{each}s/status") for each in range(19)]
        rights = [
            manifests.manifest("v1", "ServiceAccount", name, namespace),
            manifests.manifest(f"{RBAC}/v1", "ClusterRole", name)
            | {"rules": [*rules, rule("coordination.k8s.io", "leases")]},
            binding(name, name, {"kind": "ServiceAccount", "namespace": namespace, "name": name}),
        ]
        for manifest in rights:
            self._api.create(manifest)
        deployment = manifests.deployment(name, namespace)
        container = {"name": "manager", "image": name, "resources": {"limits": {"memory": "256Mi"}}}
        deployment["spec"]["template"]["spec"] = {"serviceAccountName": name, "containers": [container]}
        self._api.create(deployment)
        pod = self._start_pod(deployment, failing)
        self._set_status(deployment, {"replicas": 1, "readyReplicas": int(not failing)})
        leader = Leader(self._api, namespace, f"{name}-leader", duration=86400)
        leader.acquire(pod["metadata"]["name"])
        self._members[name] = _Member(deployment, rights, leader, pod, failing)
        return name

    def _remove(self, name: str) -> None:
        member = self._members.pop(name)
        for manifest in (member.deployment, member.pod, member.leader.lock, *member.rights):
            self._api.delete(manifest, gracePeriodSeconds=0)

    def _start_pod(self, deployment: Json, failing: bool = False) -> Json:
        meta, template = deployment["metadata"], deployment["spec"]["template"]
        revision = uuid.uuid4().hex[:9].translate(str.maketrans("013ae", "24567"))
        replica_set = f"{meta['name']}-{revision}"
        owner = {
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "name": replica_set,
            "uid": str(uuid.uuid4()),
            "controller": True,
        }
        labels = template["metadata"]["labels"] | {"pod-template-hash": revision}
        spec = template["spec"] | {"nodeName": "fleet"}
        pod = self._api.create(
            manifests.pod(f"{replica_set}-x7k2p", meta["namespace"], spec, labels=labels, ownerReferences=[owner])
        )
        if failing:
            self._set_status(pod, node_status.backing_off(pod, node_status.oom_killed(), restarts=6, delay=300))
        else:
            self._set_status(pod, node_status.running(pod, since=time.time()))
        return pod

    def _start_successor(self, member: _Member) -> Json:
        restarted = {"metadata": {"annotations": {"restartedAt": manifests.timestamp(time.time())}}}
        self._api.patch(member.deployment, {"spec": {"template": restarted}})
        return self._start_pod(member.deployment)

    def _hand_over(self, member: _Member, successor: Json) -> None:
        member.leader.release()
        self._api.delete(member.pod, gracePeriodSeconds=0)
        member.pod = successor
        member.leader.acquire(successor["metadata"]["name"])

    def _set_status(self, manifest: Json, status: Json) -> None:
        self._api.request(f"{object_path(manifest)}/status", "PATCH", {"status": status})


def _for_each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, items))
