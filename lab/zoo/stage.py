"""Install manifests on the lab, and make their workloads look as if they ran. None of their programs is started."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import yaml

from lab import manifests, node_status
from lab.api import Api, ApiError, Json
from lab.cluster import CONTROLLERS, Cluster
from lab.node import Node
from lab.waiting import wait_for
from lab.webhook import Webhook

_EXPORTER = Path(__file__).parents[2] / "deploy/manifests/kube-vitals.yaml"
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
_CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_FIRST = ("Namespace", "Service", "CustomResourceDefinition", "PriorityClass")
# Nothing here would finish a Job, count a quota's use, or answer for an aggregated API.
LEFT_OUT = ("Job", "ResourceQuota", "APIService")


def documents(path: Path) -> list[Json]:
    found = yaml.load_all(path.read_text(), yaml.CSafeLoader)
    return [item for document in found if document for item in document.get("items", [document])]


def name_of(manifest: Json) -> str:
    return "{namespace}/{name}".format_map(manifest["metadata"])


@contextmanager
def staged() -> Iterator["Stage"]:
    """A control plane of its own, with a controller manager and one node."""
    with Cluster(["--allow-privileged"]) as cluster, Node(cluster) as node, ExitStack() as stack:
        cluster.start_controller_manager("--kube-api-qps=200", controllers=f"{CONTROLLERS},daemonset")
        yield Stage(cluster, node, stack)


class Stage:
    def __init__(self, cluster: Cluster, node: Node, stack: ExitStack) -> None:
        self.cluster, self.node, self._stack = cluster, node, stack
        # Each by NAMESPACE/NAME.
        self.workloads: dict[str, Json] = {}
        self.pods: dict[str, list[Json]] = {}
        self.servers: dict[str, Webhook] = {}
        # (configuration or CRD, webhook) -> its Service.
        self.webhooks: dict[tuple[str, str], str] = {}
        self._selectors: dict[str, Json] = {}
        self._down: set[str] = set()
        self._discover = cache(cluster.api.request)
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": node.name}
        untainted = {"metadata": {"labels": labels}, "spec": {"taints": None}}
        cluster.api.patch(manifests.manifest("v1", "Node", node.name), untainted)

    def install(self, path: Path, namespace: str = "default", left_out: Sequence[str] = LEFT_OUT) -> list[Json]:
        """Apply one file, answer for its webhooks, and make its pods Ready. Returns the objects that were created.

        `namespace` is for the objects that name none. An object of a type that is not served is passed over.
        """
        wanted = [found for found in documents(path) if found["kind"] not in left_out]
        wanted.sort(key=lambda found: _FIRST.index(found["kind"]) if found["kind"] in _FIRST else len(_FIRST))
        wanted.sort(key=lambda found: found["kind"] in _CONFIGURATIONS)
        created = [found for manifest in wanted if (found := self.create(manifest, namespace))]
        for workload in (found for found in created if found["kind"] in _WORKLOADS):
            name = name_of(workload)
            self.workloads[name], count = workload, workload["spec"].get("replicas", 1)
            self.pods[name] = self.node.pods(workload, count) if count else []
            self.revive(name)
        return created

    def create(self, manifest: Json, namespace: str = "default", api: Api | None = None) -> Json | None:
        """None if its type is not served, or it exists."""
        metadata, version = manifest["metadata"], manifest["apiVersion"]
        base = f"/{'apis' if '/' in version else 'api'}/{version}"
        if not (served := self._served(base, manifest["kind"])):
            return None
        if served["namespaced"]:
            metadata["namespace"] = metadata.get("namespace") or namespace
            self._make_namespace(metadata["namespace"])
            base += f"/namespaces/{metadata['namespace']}"
        self._redirect_webhooks(manifest)
        try:
            created = (api or self.cluster.api).request(f"{base}/{served['name']}", "POST", manifest)
        except ApiError as error:
            if error.status != 409:
                raise
            return None
        if manifest["kind"] == "CustomResourceDefinition":
            self._discover.cache_clear()
        return created

    def exporter_kubeconfig(self) -> Path:
        """With the chart's default role."""
        for manifest in documents(_EXPORTER):
            if manifest["kind"] in ("ServiceAccount", "ClusterRole", "ClusterRoleBinding"):
                self.create(manifest)
        return self.cluster.kubeconfig(self.cluster.token("kube-vitals", "kube-vitals"))

    def label_pods(self, workload: str, labels: Json) -> None:
        self.pods[workload] = [
            self.cluster.api.patch(pod, {"metadata": {"labels": labels}}) for pod in self.pods[workload]
        ]

    def backers(self, service: str) -> set[str]:
        selector, namespace = self._selectors[service].items(), service.partition("/")[0]
        return {
            name
            for name, pods in self.pods.items()
            if selector and name.startswith(f"{namespace}/")
            if any(selector <= pod["metadata"].get("labels", {}).items() for pod in pods)
        }

    def blockers(self, path: str) -> set[str]:
        """The workloads whose webhook, by the API server's own word, refuses any update of the object."""
        try:
            self.cluster.api.request(f"{path}?dryRun=All", "PATCH", {"metadata": {"labels": {"probe": "true"}}})
        except ApiError as error:
            named = {service for (_, name), service in self.webhooks.items() if f'"{name}\\"' in str(error)}
            return {workload for service in named for workload in self.backers(service)}
        return set()

    def kill(self, workload: str) -> None:
        for pod in self.pods[workload]:
            self.node.set_crash_looping(pod, node_status.exited(after=1), restarts=6)
        self._down.add(workload)
        self._update_endpoints(workload)

    def revive(self, workload: str) -> None:
        for pod in self.pods[workload]:
            self.node.set_running(pod)
        self._down.discard(workload)
        self._update_endpoints(workload)

    def _update_endpoints(self, workload: str) -> None:
        for service, server in self.servers.items():
            if workload in (backers := self.backers(service)):
                ready = not backers <= self._down
                server.answer = (lambda _: "allow") if ready else (lambda _: "error")
                endpoints = manifests.endpoint_slice("", "", ready=ready)["endpoints"]
                self.cluster.api.patch(server.endpoints, {"endpoints": endpoints})

    def _redirect_webhooks(self, manifest: Json) -> None:
        """Every call must stay on loopback, so a webhook that is called by URL is dropped."""
        name = manifest["metadata"]["name"]
        if manifest["kind"] in _CONFIGURATIONS:
            manifest["webhooks"] = [hook for hook in manifest.get("webhooks", []) if "service" in hook["clientConfig"]]
            for hook in manifest["webhooks"]:
                hook["clientConfig"] = self._serve(hook["clientConfig"]["service"], name, hook["name"])
        elif manifest["kind"] == "CustomResourceDefinition":
            hook = manifest["spec"].get("conversion", {}).get("webhook", {})
            if service := hook.get("clientConfig", {}).get("service"):
                hook["clientConfig"] = self._serve(service, name, name)
            else:
                manifest["spec"].pop("conversion", None)

    def _serve(self, reference: Json, configuration: str, webhook: str) -> Json:
        """Replaces the Service by one with the same selector, on whose address the lab answers."""
        namespace, name, api = reference["namespace"], reference["name"], self.cluster.api
        key = self.webhooks[configuration, webhook] = f"{namespace}/{name}"
        if key not in self.servers:
            self._make_namespace(namespace)
            service = manifests.service(name, namespace)
            self._selectors[key] = api.get(service)["spec"].get("selector", {}) if api.exists(service) else {}
            if api.exists(service):
                api.delete(service)
            self.servers[key] = self._stack.enter_context(Webhook(self.cluster, namespace, name))
            api.patch(service, {"spec": {"selector": self._selectors[key]}})
        return self.servers[key].client_config

    def _make_namespace(self, name: str) -> None:
        if not self.cluster.api.exists(manifests.namespace(name)):
            self.cluster.api.create(manifests.namespace(name))

    def _served(self, base: str, kind: str) -> Json | None:
        def look() -> Json | None:
            types = self._discover(base)["resources"]
            found = next((one for one in types if one["kind"] == kind and "/" not in one["name"]), None)
            if found is None:
                self._discover.cache_clear()
            return found

        # Discovery lags a moment behind a new CRD.
        with suppress(TimeoutError):
            return wait_for(look, f"{kind} to be served", timeout=3)
        return None
