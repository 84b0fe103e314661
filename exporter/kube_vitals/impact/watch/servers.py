"""Read the pods of controllers, Services and nodes, and what decides whether they are replaced."""

import asyncio
from collections.abc import Hashable

from kube_vitals.impact.budgets import BUDGETS, Budget, has_status
from kube_vitals.impact.objects import (
    BudgetObject,
    DaemonSetObject,
    NodeObject,
    PodObject,
    ServiceObject,
    SliceObject,
    Status,
)
from kube_vitals.impact.pods import NODES, Mould, Pod
from kube_vitals.impact.scene import Backend, NetworkPlugin, Scene
from kube_vitals.impact.watch.source import Source
from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.listing import field_is
from kube_vitals.model.cache import Key
from kube_vitals.model.objects import Condition
from kube_vitals.model.resources import ENDPOINT_SLICES, PODS, SERVICES
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.workloads import REPLICATED
from kube_vitals.subjects.webhooks.problems import is_service_name

# No drain takes every pod of a larger DaemonSet.
_MOST_AGENT_PODS = 50
# Older servers read every pod for each field selector, so past this many nodes one list of all is cheaper.
_MOST_NODES_BY_NAME = 5
_SERVICE, _SLICE = Codec(ServiceObject, lambda found: found), Codec(SliceObject, lambda found: found)


class Servers:
    def __init__(self, source: Source, scene: Scene) -> None:
        self._source, self._scene = source, scene
        self._types = {(type_.group, served.kind): type_ for type_, served in scene.discovery.types.items()}
        self._moulds: dict[Hashable, Mould] = {}
        self._codec = Codec(PodObject, self._keep)

    async def read(self) -> None:
        scene = self._scene
        called = {one.service for one in scene.webhooks if one.service} | set(scene.directory.api_services.values())
        # The API server answers for default/kubernetes itself.
        services = sorted(called - {("default", "kubernetes")})
        await asyncio.gather(*map(self._read_backend, services), *map(self._read_controller, scene.controllers))
        scene.network_plugins = await self._source.all(REPLICATED["DaemonSet"], "", Codec(DaemonSetObject, _plugin))

    async def read_nodes(self) -> None:
        nodes = await self._source.all(NODES, "", Codec(NodeObject, _lean))
        self._scene.nodes = {node.metadata.name: node for node in nodes}

    async def read_pods_on(self, nodes: set[str]) -> None:
        if len(nodes) > _MOST_NODES_BY_NAME:
            codec = Codec(PodObject, lambda pod: self._keep(pod) if pod.spec.node_name in nodes else None)
            await self._source.all(PODS, "", codec)
        else:
            await asyncio.gather(*(self._pods("", fieldSelector=field_is("spec.nodeName", name)) for name in nodes))

    async def read_pod(self, key: Key) -> list[Pod]:
        return await self._pods(key[0], fieldSelector=field_is("metadata.name", key[1]))

    async def read_claim_users(self, namespace: str, claims: set[str]) -> None:
        def keep(pod: PodObject) -> Pod | None:
            uses = any(volume.persistent_volume_claim.claim_name in claims for volume in pod.spec.volumes)
            return self._keep(pod) if uses else None

        await self._source.all(PODS, namespace, Codec(PodObject, keep))

    async def read_budgets(self) -> None:
        spaces = {namespace for namespace, _ in self._scene.pods}
        codec = Codec(BudgetObject, lambda one: one if one.spec.selector and one.metadata.namespace in spaces else None)
        budgets = await self._source.all(BUDGETS, "", codec)
        unsettled = {budget.metadata.namespace for budget in budgets if not has_status(budget)}
        neighbours = {namespace: await self._pods(namespace) for namespace in unsettled}
        self._scene.budgets = [Budget.of(one, neighbours.get(one.metadata.namespace, ())) for one in budgets]

    async def _read_controller(self, controller: Controller) -> None:
        record, ref = controller.record, controller.workload.ref
        if ref.type == PODS:
            self._scene.pods_of[controller] = await self.read_pod((ref.namespace, ref.name))
        elif controller.pods and (ref.type != REPLICATED["DaemonSet"] or record.wanted <= _MOST_AGENT_PODS):
            names = {pod.name for pod in controller.pods}
            near = await self._pods(ref.namespace, labelSelector=record.selector)
            self._scene.pods_of[controller] = [pod for pod in near if pod.mould.keeper == ref or pod.name in names]

    async def _read_backend(self, key: Key) -> None:
        backend = self._scene.backends[key] = Backend()
        if not is_service_name(key):
            return
        (namespace, name), source = key, self._source
        by_name, by_owner = field_is("metadata.name", name), f"kubernetes.io/service-name={name}"
        for service in await source.all(SERVICES, namespace, _SERVICE, fieldSelector=by_name):
            slices = await source.all(ENDPOINT_SLICES, namespace, _SLICE, labelSelector=by_owner)
            ready = [(one, end) for one in slices for end in one.endpoints or () if end.conditions.ready]
            names = {end.target_ref.name for _, end in ready if end.target_ref.kind == "Pod"}
            if selector := ",".join(f"{label}={value}" for label, value in service.spec.selector.items()):
                backend.pods = await self._pods(namespace, labelSelector=selector)
            else:
                backend.pods = [pod for one in sorted(names) for pod in await self.read_pod((namespace, one))]
            backend.exists = True
            backend.traced = bool(backend.pods) or (not ready and service.spec.type != "ExternalName")
            backend.slices = list({ENDPOINT_SLICES.ref(namespace, one.metadata.name) for one, _ in ready})

    async def _pods(self, namespace: str, **selectors: str) -> list[Pod]:
        return await self._source.all(PODS, namespace, self._codec, **selectors)

    def _keep(self, pod: PodObject) -> Pod | None:
        meta, known = pod.metadata, self._scene.pods
        if meta.deletion_timestamp or pod.status.phase in ("Succeeded", "Failed"):
            return None
        if (key := (meta.namespace, meta.name)) not in known:
            likeness = meta.namespace, meta.owner_references or meta.name, tuple(meta.labels.items())
            if likeness not in self._moulds:
                self._moulds[likeness] = Mould.of(pod, self._types)
            known[key] = Pod.of(pod, self._moulds[likeness])
        return known[key]


def _lean(node: NodeObject) -> NodeObject:
    return NodeObject(node.metadata, node.spec, Status(conditions=(Condition("Ready", node.status.ready),)))


def _plugin(daemon_set: DaemonSetObject) -> NetworkPlugin | None:
    meta, template = daemon_set.metadata, daemon_set.spec.template
    spec = template.spec
    names = [one.host_path.path for one in spec.volumes] + [one.image for one in spec.containers + spec.init_containers]
    ref = REPLICATED["DaemonSet"].ref(meta.namespace, meta.name)
    return NetworkPlugin(ref, template.metadata.labels) if any("cni" in name for name in names) else None
