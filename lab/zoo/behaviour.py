"""Do for the staged workloads what their programs would: hold locks, register webhooks and add finalizers."""

import threading
import uuid

from lab import manifests
from lab.api import Json
from lab.leader import Leader
from lab.zoo.expected import Expected, Finalizer, Lock
from lab.zoo.stage import Stage

_OBJECTS_NAMESPACE = "zoo-objects"


def lock_name(lock: Lock) -> str:
    return lock.lock if "/" in lock.lock else f"{lock.workload.partition('/')[0]}/{lock.lock}"


class Behaviour:
    """Call `renew` every few seconds. What is expected of a workload that is not staged is passed over."""

    def __init__(self, stage: Stage, expected: Expected) -> None:
        self._stage = stage
        self._leaders: dict[str, list[Leader]] = {name: [] for name in stage.workloads}
        self._dead: set[str] = set()
        self._writing = threading.Lock()
        for workload, labels in expected.labels_that_pods_give_themselves.items():
            if workload in stage.workloads:
                stage.label_pods(workload, labels)
        for hook in expected.webhooks_registered_at_run_time:
            namespace, name = hook.service.split("/")
            if stage.cluster.api.exists(manifests.service(name, namespace)):
                rule = manifests.rule("", "CREATE", "UPDATE", group=hook.group) | {"resources": hook.resources}
                target = manifests.service_client_config(namespace, name)
                stage.create(manifests.webhook_configuration(hook.configuration, hook.webhook, target, rule, hook.kind))
        for lock in expected.locks:
            if lock.workload in stage.workloads:
                self._take(lock)

    def renew(self) -> None:
        for workload, leaders in self._leaders.items():
            with self._writing:
                for leader in () if workload in self._dead else leaders:
                    leader.renew()

    def kill(self, workload: str) -> None:
        self._stage.kill(workload)
        with self._writing:
            self._dead.add(workload)
            for leader in self._leaders[workload]:
                leader.abandon(leader.duration + 1)

    def revive(self, workload: str) -> None:
        self._stage.revive(workload)
        self._dead.discard(workload)

    def add_finalizer(self, name: str, expected: Finalizer) -> str:
        """Creates an object that carries it, and returns the object's path."""
        cluster, (resource, _, group) = self._stage.cluster, expected.type.partition(".")
        version = cluster.api.request(f"/apis/{group}")["preferredVersion"]["groupVersion"] if group else "v1"
        base = f"/apis/{version}" if group else "/api/v1"
        served = {entry["name"]: entry for entry in cluster.api.request(base)["resources"]}
        manifest: Json = manifests.manifest(version, served[resource]["kind"], name, finalizers=[expected.finalizer])
        manifest["spec"] = manifests.pod(name)["spec"] if expected.type == "pods" else {"size": 1}
        self._stage.create(manifest, _OBJECTS_NAMESPACE, cluster.client(user_agent=expected.added_by_field_manager))
        scope = f"/namespaces/{_OBJECTS_NAMESPACE}" if served[resource]["namespaced"] else ""
        path = f"{base}{scope}/{resource}/{name}"
        if manager := expected.status_by_field_manager:
            target = f"{path}/status" if f"{resource}/status" in served else path
            cluster.client(user_agent=manager).request(target, "PATCH", {"status": {"phase": "Ready"}})
        return path

    def _take(self, lock: Lock) -> None:
        stage, (namespace, name) = self._stage, lock_name(lock).split("/")
        api = stage.cluster.client(user_agent=lock.field_manager)
        if lock.style == "blank":
            api.create(manifests.lease(name, namespace, {}))
            return
        leader = Leader(api, namespace, name, "ConfigMap" if lock.style == "configmap" else "Lease", lock.seconds)
        pod = stage.pods[lock.workload][0]["metadata"]["name"]
        leader.acquire(identity=lock.holder.format(pod=pod, node=stage.node.name, uuid=uuid.uuid4()) or stage.node.name)
        if lock.style == "released":
            leader.release()
        elif lock.style != "once":
            self._leaders[lock.workload].append(leader)
