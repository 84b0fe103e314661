"""A scene with no I/O, for the variety that the lab has no time for."""

from kube_vitals.impact.budgets import Budget
from kube_vitals.impact.forecast import foresee
from kube_vitals.impact.inventory import Inventory
from kube_vitals.impact.objects import BudgetObject, NodeObject, PodObject
from kube_vitals.impact.pods import NODES, Mould, Pod
from kube_vitals.impact.scene import Action, Backend, Scene, Step
from kube_vitals.impact.watch.answering import _needed
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.webhooks.selectors import NamespaceIndex
from lab import manifests
from tests.operators import FakeOperator, signal_of
from tests.world import decoded

_KINDS = "widgets.acme.io gadgets.acme.io configmaps leases.coordination.k8s.io namespaces services"


def ref(text):
    """Such as "deployments.apps ops/acme"."""
    type_, name = text.split()
    namespace, _, name = name.rpartition("/")
    return ResourceType.parse(type_).ref(namespace, name)


class Sketch:
    def __init__(self, world):
        self.world, self._objects = world, {}
        for name in _KINDS.split():
            world.cache_of(name)
        directory = signal_of(world).directory
        self.scene = Scene(world.types.discovery, directory, [], NamespaceIndex(world.vitals.namespaces))
        self.node("a")
        self.node("b")

    def node(self, name, labels=None, **spec):
        self.scene.nodes[name] = decoded({"metadata": {"name": name, "labels": labels or {}}, "spec": spec}, NodeObject)

    def pods(self, workload, *nodes, owner="ReplicaSet", ready=True, **spec):
        namespace, name = workload.split("/")
        labels, made = {"app": name, "pod-template-hash": "1"}, []
        owners = [{"apiVersion": "apps/v1", "kind": owner, "name": f"{name}-1" if owner == "ReplicaSet" else name}]
        for node in nodes:
            meta = {"name": f"{name}-{len(self.scene.pods)}", "namespace": namespace, "labels": labels}
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
            manifest = {"metadata": meta | {"ownerReferences": owners * bool(owner)}, "status": status}
            pod = decoded(manifest | {"spec": {"nodeName": node, **spec}}, PodObject)
            made.append(Pod.of(pod, Mould.of(pod, {})))
            self.scene.pods[namespace, made[-1].name] = made[-1]
        return made

    def operator(self, name="ops/acme", image="", **options):
        operator = FakeOperator(self.world, name, containers=[{"name": "manager", "image": image or name}], **options)
        self.scene.pods_of[operator.controller] = self.pods(name, "a")
        return operator

    def webhook(self, service, pods, rule=None, covers=None, **settings):
        namespace, name = service.split("/")
        if covers:
            self.world.namespace(manifests.namespace(covers, labels={"kubernetes.io/metadata.name": covers}))
            settings["namespaceSelector"] = manifests.in_namespace(covers)
        config, rule = manifests.service_client_config(namespace, name), rule or manifests.rule("pods")
        self.world.webhooks(manifests.webhook_configuration(name, f"{name}.test", config, rule, **settings))
        self.scene.webhooks = list(self.world.webhook_signal.webhooks())
        self.scene.backends[namespace, name] = Backend(True, pods, traced=True)

    def budget(self, workload, name="budget", **spec):
        namespace, app = workload.split("/")
        spec["selector"] = {"matchLabels": {"app": app}}
        budget = decoded({"metadata": {"name": name, "namespace": namespace}, "spec": spec}, BudgetObject)
        self.scene.budgets.append(Budget.of(budget, list(self.scene.pods.values())))

    def put(self, text, *finalizers, owners=()):
        self._objects[ref(text)] = finalizers, [str(ref(owner)) for owner in owners]

    def delete(self, *texts):
        named = frozenset(map(ref, texts))
        everything = dict.fromkeys([*named, *_needed(self.scene)], ((), [])) | self._objects
        inventory = self.scene.inventory = Inventory(everything)
        vars(self.scene).pop("removers", None)
        for one, (finalizers, owners) in everything.items():
            inventory.add(one.type, one[2:], str(one), owners)
            if finalizers:
                sample = Terminating(one.namespace, one.name, "", self.world.clock.now(), finalizers)
                inventory.hold_last(one.name, finalizers, lambda sample=sample: sample)
        return foresee(self.scene, Step(Action.DELETE, "Deleting it", named))

    def drain(self, *nodes, action=Action.DRAIN):
        return foresee(self.scene, Step(action, "Draining it", frozenset(NODES.ref("", name) for name in nodes)))


def broken(forecast):
    """What is broken for good, as "kind name"."""
    return {f"{one.kind} {one.object.name or one.object.resource}" for one in forecast.effects if one.lasting}
