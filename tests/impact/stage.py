"""Small operators on a real control plane, with stand-ins for the kubelet and for the operators' own programs."""

import json
import subprocess
import time

import yaml

from lab import manifests, programs
from lab.api import ApiError, object_path
from lab.background import Repeater
from lab.helm import helm
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import check, in_process

RBAC = "rbac.authorization.k8s.io"
CONTROLLERS = "namespace,garbagecollector,deployment,replicaset,statefulset,disruption,pvc-protection"
# These only explain another finding.
CAUSES = {"controller_removed", "controller_scaled_to_zero", "node_lost", "pod_uses_claim"}


class Stage:
    def __init__(self, cluster, nodes=("spare",)):
        self.cluster, self.api, self.operators, self.lost = cluster, cluster.api, [], set()
        # Until this is set, the operators have nothing to do.
        self.deleting = False
        cluster.start_controller_manager("--leader-elect=false", "--kube-api-qps=200", controllers=CONTROLLERS)
        for name in nodes:
            self.add_node(name)
        cluster.stack.enter_context(Repeater(self._act, 0.5))

    def add_node(self, name, **labels):
        node = self.api.create(manifests.manifest("v1", "Node", name, labels={"host": name, **labels}))
        self.api.patch(node, {"spec": {"taints": None}})
        self._report(f"{object_path(node)}/status", "True")

    def lose_node(self, name):
        """As the node controller does, once the pods' toleration has run out."""
        self.lost.add(name)
        self._report(f"/api/v1/nodes/{name}/status", "Unknown", ago=600)
        for pod in self.pods(fieldSelector=f"spec.nodeName={name}"):
            self._report(f"{object_path(pod)}/status", "False", ago=600)
            self.api.delete(pod, gracePeriodSeconds=1)

    def report_unschedulable(self, pod):
        since = manifests.timestamp(time.time() - 600, whole=True)
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": since}
        self.api.request(f"{object_path(pod)}/status", "PATCH", {"status": {"conditions": [condition]}})

    def pods(self, namespace="", **selectors):
        query = "&".join(f"{key}={value}" for key, value in selectors.items())
        listed = self.api.request(f"/api/v1{f'/namespaces/{namespace}' if namespace else ''}/pods?{query}")["items"]
        return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in listed]

    def ask(self, *arguments, kubeconfig=None, form="json"):
        where = f"--kubeconfig={kubeconfig or self.cluster.admin_kubeconfig}"
        status, output = in_process("impact", *arguments, "-o", form, where)
        return {"status": status, **(json.loads(output) if form == "json" else {"text": output})}

    def check(self):
        flags = "--duration=3s", "--stuck-after=2s", "--apiserver-metrics.interval=1s"
        found = check(self.cluster.admin_kubeconfig, *flags)[1]["findings"]
        return [finding for finding in found if finding["kind"] not in CAUSES]

    def kubectl(self, *arguments, check=True):
        command = [programs.find("kubectl"), f"--kubeconfig={self.cluster.admin_kubeconfig}", *arguments]
        cache = f"--cache-dir={self.cluster.folder}/kubectl"
        return subprocess.run([*command, cache], capture_output=True, text=True, timeout=60, check=check)

    def helm(self, *arguments):
        return helm(*arguments, f"--kubeconfig={self.cluster.admin_kubeconfig}")

    def _report(self, path, ready, ago=3600):
        condition = {
            "type": "Ready",
            "status": ready,
            "lastTransitionTime": manifests.timestamp(time.time() - ago, whole=True),
        }
        phase = {"phase": "Running"} if "/pods/" in path else {}
        self.api.request(path, "PATCH", {"status": {"conditions": [condition], **phase}})

    def _act(self):
        pods = self.pods()
        for pod in pods:
            try:
                self._run(pod, pods)
            except ApiError:
                continue  # it has just gone, or a webhook refuses
        for operator in list(self.operators):
            try:
                operator.work(any(is_ready(pod) for pod in pods if pod["metadata"]["namespace"] == operator.name))
            except ApiError:
                continue  # as a real one would, it tries again

    def _run(self, pod, pods):
        meta, node = pod["metadata"], pod["spec"].get("nodeName")
        if node in self.lost:
            return
        if "deletionTimestamp" in meta:
            self.api.delete(pod, gracePeriodSeconds=0)
        elif not node and (node := self._place(pod, pods)):
            binding = manifests.manifest("v1", "Binding", meta["name"]) | {"target": {"kind": "Node", "name": node}}
            self.api.request(f"{object_path(pod)}/binding", "POST", binding)
            pod["spec"]["nodeName"] = node
        elif node and not is_ready(pod):
            self._report(f"{object_path(pod)}/status", "True")

    def _place(self, pod, pods):
        """On the first free node of its annotation `nodes`; else on the spare one, if its selector allows that."""
        siblings = [one for one in pods if one["metadata"]["namespace"] == pod["metadata"]["namespace"]]
        wanted = pod["metadata"].get("annotations", {}).get("nodes", "").split()
        for one in siblings:
            if one["spec"].get("nodeName") in wanted:
                wanted.remove(one["spec"]["nodeName"])
        for name in (*wanted, "spare"):
            node = self.api.request(f"/api/v1/nodes/{name}")
            fits = pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items()
            if fits and not node["spec"].get("unschedulable") and name not in self.lost:
                return name
        return None


class Operator:
    """It runs in the namespace `name`, and keeps two Widgets of the group NAME.test in the namespace NAME-users."""

    def __init__(self, stage, name, *, finalizer=True, nodes="spare", kind="Deployment", **pod_spec):
        self.stage, self.name, self.group, self.users = stage, name, f"{name}.test", f"{name}-users"
        self._api, self._finalizers, self._server, self._client = (
            stage.api,
            [f"{name}.test/cleanup"] * finalizer,
            None,
            None,
        )
        self.crd = manifests.crd("Widget", self.group)
        self.workload = manifests.deployment(name, name) | {"kind": kind}
        self.workload["spec"]["replicas"] = len(nodes.split())
        template = self.workload["spec"]["template"]
        template["metadata"]["annotations"] = {"nodes": nodes}
        template["spec"] |= {"serviceAccountName": name, **pod_spec}
        self.parts = [
            manifests.manifest("v1", "ServiceAccount", name, name),
            *self._grant("read", (self.group, "widgets", "get list watch"), ("", "configmaps", "create")),
            *self._grant("write", (self.group, "widgets widgets/status", "update patch")),
            self.workload,
        ]
        self.configurations, self._was_ready = [], True
        for namespace in (name, self.users):
            self._api.create(manifests.namespace(namespace))
        stage.cluster.install_crd(self.crd)

    def with_webhook(self, rule=None, **settings):
        self._server = self.stage.cluster.stack.enter_context(Webhook(self.stage.cluster, self.name, self.name))
        self._server.answer = lambda _: "allow" if any(map(is_ready, self.stage.pods(self.name))) else "error"
        self._api.delete(self._server.service)
        address = {"clusterIP": self._server.host, "selector": {"app": self.name}}
        self.parts.append(manifests.service(self.name, self.name, self._server.port, **address))
        rule = rule or manifests.rule("widgets", group=self.group)
        config, settings = self._server.client_config, {"timeoutSeconds": 5, **settings}
        self.configurations.append(
            manifests.webhook_configuration(self.name, f"a.{self.group}", config, rule, **settings)
        )
        return self

    def install(self):
        for part in self.parts:
            self._api.create(part)
        return self

    def install_by_helm(self, *more):
        chart = self.stage.cluster.path(self.name)
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text(f"apiVersion: v2\nname: {self.name}\nversion: 1.0.0\n")
        (chart / "templates/all.yaml").write_text(yaml.safe_dump_all([*self.parts, *more]))
        self.stage.helm("install", self.name, chart, "-n", self.name)
        return self

    def start(self):
        """Once its pods are Ready, it registers its webhook and puts its finalizer on its objects."""
        self._client = self.stage.cluster.client(self.stage.cluster.token(self.name, self.name), user_agent=self.name)
        self.stage.operators.append(self)
        self.wait_ready()
        for name in ("one", "two"):
            wait_for(lambda name=name: self._api.create(self.widget(name)), "its webhook to answer")
            self._client.patch(self.widget(name), {"metadata": {"finalizers": self._finalizers}})
        for configuration in self.configurations:
            if not self._api.exists(configuration):
                self._api.create(configuration)
        return self

    def wait_ready(self):
        wanted = self.workload["spec"]["replicas"]
        wait_for(lambda: sum(map(is_ready, self.stage.pods(self.name))) >= wanted, f"the pods of {self.name}")

    def widget(self, name):
        return manifests.manifest(f"{self.group}/v1", "Widget", name, self.users) | {"spec": {"size": 1}}

    def use(self):
        """What its users do next: delete their objects, and create another."""
        for request in (
            lambda: self._api.request(f"/apis/{self.group}/v1/namespaces/{self.users}/widgets", "DELETE"),
            lambda: self._api.create(self.widget("three")),
        ):
            try:
                request()
            except ApiError:
                continue

    def work(self, ready):
        if self._server and ready != self._was_ready:
            self._api.patch(
                self._server.endpoints, {"endpoints": manifests.endpoint_slice("", "", ready=ready)["endpoints"]}
            )
            self._was_ready = ready
        if ready and self._finalizers and self.stage.deleting:
            for widget in self._client.request(f"/apis/{self.group}/v1/widgets")["items"]:
                if "deletionTimestamp" in widget["metadata"]:
                    self._client.let_go(widget)

    def _grant(self, purpose, *rules):
        name = f"{self.name}-{purpose}"
        spelt = [
            {"apiGroups": [group], "resources": types.split(), "verbs": verbs.split()} for group, types, verbs in rules
        ]
        yield manifests.manifest(f"{RBAC}/v1", "ClusterRole", name) | {"rules": spelt}
        yield manifests.manifest(f"{RBAC}/v1", "ClusterRoleBinding", name) | {
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.name, "name": self.name}],
        }


def is_ready(pod):
    conditions = pod["status"].get("conditions", ())
    ready = any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]


def outline(entries, case=""):
    """Effects or findings as (kind, resource), for the objects whose names begin with the case's."""
    return {
        (entry["kind"], entry["object"]["resource"])
        for entry in entries
        if any(part.removeprefix("widgets.").startswith(case) for part in entry["object"].values())
    }


def lasting(answer):
    return outline(effect for effect in answer["effects"] if effect["lasting"])
