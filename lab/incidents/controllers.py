"""Operators that fail: each is a Deployment with an account, a role and a custom type, in a namespace of its own."""

from collections.abc import Sequence
from typing import Any

from lab import manifests, node_status
from lab.api import Json, object_path
from lab.cluster import Cluster
from lab.leader import Leader
from lab.node import Node
from lab.process import Process
from lab.waiting import wait_for

RBAC = "rbac.authorization.k8s.io"
READ = ("get", "list", "watch")
MANAGE = (*READ, "create", "update", "patch", "delete")


def rule(group: str, resources: str, verbs: Sequence[str] = MANAGE) -> Json:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": list(verbs)}


class Operator:
    """Manages the type `Widget` in the group NAME.example.com. Needs a controller manager, to make its pods.

    Nothing runs in its pods unless `node.images` has a program for the image `name`.
    """

    def __init__(self, cluster: Cluster, node: Node, name: str, *more_rules: Json, **pod_spec: Any) -> None:
        self.name = self.namespace = name
        self.group = f"{name}.example.com"
        self.finalizer = f"{self.group}/cleanup"
        self.rules = [rule(self.group, "widgets widgets/status"), rule("coordination.k8s.io", "leases"), *more_rules]
        self.role = manifests.manifest(f"{RBAC}/v1", "ClusterRole", name)
        self._cluster, self._api, self._node = cluster, cluster.api, node
        self._api.create(manifests.namespace(name))
        self._api.create(manifests.manifest("v1", "ServiceAccount", name, name))
        self._api.create(self.role | {"rules": self.rules})
        self._api.create(binding(name, name, {"kind": "ServiceAccount", "namespace": name, "name": name}))
        self.deployment = self.add_deployment(name, **pod_spec)

    def add_deployment(self, name: str, container: Json | None = None, **pod_spec: object) -> Json:
        """One more on the same account."""
        manifest = manifests.deployment(name, self.namespace)
        main = {"name": "manager", "image": name, "resources": {"limits": {"memory": "256Mi"}}} | (container or {})
        spec = {"serviceAccountName": self.name, "containers": [main], "terminationGracePeriodSeconds": 1}
        manifest["spec"]["template"]["spec"] = spec | pod_spec
        return self._api.create(manifest)

    @property
    def pod(self) -> Json:
        return self._node.pods(self.deployment)[-1]

    def run(self) -> Json:
        return self._node.set_running(self.pod)

    def crash_loop(self, last: node_status.Exit, restarts: int = 6) -> Json:
        return self._node.set_crash_looping(self.pod, last, restarts=restarts)

    def set_rules(self, *rules: Json) -> None:
        self._api.patch(self.role, {"rules": list(rules)})

    def scale(self, replicas: int) -> None:
        self._api.request(f"{object_path(self.deployment)}/scale", "PATCH", {"spec": {"replicas": replicas}})

    def install_type(self, kind: str = "Widget") -> Json:
        crd = manifests.crd(kind, self.group)
        crd["spec"]["versions"][0]["subresources"] = {"status": {}}
        return self._cluster.install_crd(crd)

    def widget(self, name: str, *, answered: bool = False, **metadata: object) -> Json:
        widget = manifests.manifest(f"{self.group}/v1", "Widget", name, self.namespace, **metadata)
        self._api.create(widget | {"spec": {"size": 1}})
        if answered:
            self.answer(widget)
        return widget

    def answer(self, widget: Json) -> None:
        status = {"observedGeneration": self._api.get(widget)["metadata"]["generation"], "ready": True}
        self._api.request(f"{object_path(widget)}/status?fieldManager=manager", "PATCH", {"status": status})

    def stuck_widget(self, name: str = "doomed", finalizer: str = "") -> Json:
        widget = self.widget(name, answered=True, finalizers=[finalizer or self.finalizer])
        self._api.delete(widget)
        return widget

    def take_buckets(self, count: int, duration: int = 3600) -> list[Leader]:
        """As Knative does: a Lease for each reconciler, each under another identity of the one pod."""
        host = self.pod["metadata"]["name"]
        names = (f"{self.name}.example.com.reconciler.kind{number}.reconciler.00-of-01" for number in range(count))
        leaders = [Leader(self._api, self.namespace, name, duration=duration) for name in names]
        for leader in leaders:
            leader.acquire(host)
        return leaders

    def serve_webhooks(self, count: int, guarded_namespace: str = "") -> list[str]:
        """Webhooks that fail closed on pods, behind a Service with no endpoints. Returns their names."""
        self._api.create(manifests.service("webhook", self.namespace, selector={"app": self.name}))
        target = manifests.service_client_config(self.namespace, "webhook", ca=self._cluster.ca.pem)
        guarded = manifests.in_namespace(guarded_namespace or "nowhere")
        names = [f"hook{number}.{self.group}" for number in range(count)]
        for name in names:
            pods = manifests.rule("pods")
            self._api.create(manifests.webhook_configuration(name, name, target, pods, namespaceSelector=guarded))
        return names

    def evict_lifelong_leader(self) -> tuple[Json, Json]:
        """Its pod takes a leader-for-life lock and is evicted; the next one waits. Returns (lock, dead pod)."""
        leader = self.run()
        lock = self.take_lifelong_lock(leader)
        self._node.set_evicted(leader)
        self.run_successor(leader)
        return lock, leader

    def take_lifelong_lock(self, pod: Json) -> Json:
        owner = {"apiVersion": "v1", "kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "uid")}}
        return self._api.create(manifests.config_map(f"{self.name}-lock", self.namespace, ownerReferences=[owner]))

    def run_successor(self, earlier: Json) -> Json:
        def successors() -> list[Json]:
            return [
                pod for pod in self._node.pods(self.deployment) if pod["metadata"]["uid"] != earlier["metadata"]["uid"]
            ]

        return self._node.set_running(wait_for(successors, "a new pod")[0])


def binding(name: str, role: str, subject: Json, namespace: str | None = None) -> Json:
    """Binds the ClusterRole `role`, in one namespace or everywhere."""
    kind = "RoleBinding" if namespace else "ClusterRoleBinding"
    reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    return manifests.manifest(f"{RBAC}/v1", kind, name, namespace) | {"roleRef": reference, "subjects": [subject]}


def forbidden_then_timed_out(account: str) -> str:
    """The last words of a controller-runtime program that may not list ClusterRoles."""
    return (
        f"W0101 10:00:00.000000 1 reflector.go:561] failed to list *v1.ClusterRole: clusterroles.{RBAC} is forbidden: "
        f'User "{account}" cannot list resource "clusterroles" in API group "{RBAC}" at the cluster scope\n'
        '{"level":"error","msg":"problem running manager","error":"failed to wait for widget caches to sync: '
        'timed out waiting for cache to be synced for Kind *v1.Deployment"}\n'
    )


def real_leader(cluster: Cluster, operator: Operator, url: str) -> Process:
    """The real controller manager, as the operator's account. It leads by the Lease NAME-leader, and exits without it.

    Its identity begins with this machine's host name, as that of a pod with `hostNetwork` begins with its node's.
    """
    return cluster.start_controller_manager(
        f"--leader-elect-resource-namespace={operator.namespace}",
        f"--leader-elect-resource-name={operator.name}-leader",
        "--leader-elect-lease-duration=6s",
        "--leader-elect-renew-deadline=5s",
        "--leader-elect-retry-period=500ms",
        controllers="ttl",
        url=url,
        token=cluster.token(operator.namespace, operator.name),
    )


def refused_informer(cluster: Cluster, operator: Operator) -> Process:
    """The real controller manager, as the operator's account. It waits for ClusterRoles, which it may not list."""
    token = cluster.token(operator.namespace, operator.name)
    return cluster.start_controller_manager("--leader-elect=false", controllers="clusterrole-aggregation", token=token)
