"""What is down after a step, and whether it comes back.

A pod comes back if its keeper stays, a node takes it, and no webhook that is down covers it. A webhook comes back with
any one of its pods. Repeating those two rules until nothing changes leaves the deadlocks, of one webhook or of several.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from kube_vitals.impact import blocking
from kube_vitals.impact.access import account_ref, roles_after
from kube_vitals.impact.budgets import brakes
from kube_vitals.impact.pods import Mould, Pod
from kube_vitals.impact.removal import Removal
from kube_vitals.impact.scene import Action, NetworkPlugin, Scene, Step
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import API_SERVICES, SERVICES
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.rights import Rights, RoleIndex
from kube_vitals.subjects.controllers.workloads import REPLICATED
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.selectors import Match


class Why(Enum):
    """What becomes of a pod, the most hopeful first."""

    REPLACED = auto()
    BLOCKED = auto()
    NO_ROOM = auto()
    # It stays on a lost node for ever.
    STRANDED = auto()
    # Nothing makes another: it is bare, or tied to its node.
    ALONE = auto()
    DELETED = auto()


class Fate(NamedTuple):
    why: Why
    # None where a Service is deleted, and its pods do not matter.
    pod: Pod | None = None
    # The webhook that blocks its replacement or, with `plugin`, the network of any new node.
    blocker: Webhook | None = None
    plugin: NetworkPlugin | None = None

    @property
    def lasting(self) -> bool:
        return self.why is not Why.REPLACED


class Outage:
    def __init__(self, scene: Scene, step: Step, removal: Removal) -> None:
        self.scene, self.step, self.removal = scene, step, removal
        self.webhooks = [webhook for webhook in scene.webhooks if not removal.takes(webhook.ref)]
        self.api_services = {
            name: service
            for name, service in scene.directory.api_services.items()
            if not removal.takes(API_SERVICES.ref("", name))
        }
        self._nodes = step.nodes
        self._rights: dict[Controller, Rights] = {}
        self._has_room: dict[tuple[Mould, str], bool] = {}
        self.fates = {pod: Fate(why, pod) for pod in scene.pods.values() if (why := self._what_befalls(pod))}
        self.brakes = list(brakes(scene.budgets, self.fates)) if step.action is Action.DRAIN else []
        for pod in (pod for brake in self.brakes for pod in brake.waiting):
            del self.fates[pod]
        # Webhooks whose match conditions decide whether they block a pod's replacement.
        self.undecided: dict[str, Pod] = {}
        # The Services that are down for good: by this step, or already.
        self.dead = self._settle()
        # The Services that this step leaves with no server, if only for a while.
        self.unserved = {key: fate for key in scene.backends if (fate := self._fate_of_service(key))}

    def fate_of(self, controller: Controller) -> Fate | None:
        """None if one of its pods goes on working."""
        ref, pods = controller.workload.ref, self.scene.pods_of.get(controller, [])
        if self.removal.takes(ref) or ref.namespace in self.removal.namespaces:
            return Fate(Why.DELETED, next(iter(pods), None))
        # A static pod's copies on other nodes stand in for it.
        return self._fate_of_pods(
            [*pods, *(pod for one in controller.peers for pod in self.scene.pods_of.get(one, ()))]
        )

    def rights_of(self, controller: Controller) -> Rights:
        """The controller's own `rights`, if they do not change. A token ends with its account."""
        if controller not in self._rights:
            rights = self._roles.of(controller.account)
            if controller.record.account and self.removal.takes(account_ref(controller)):
                rights = Rights()
            unchanged = rights == self.scene.directory.roles.of(controller.account)
            self._rights[controller] = controller.rights if unchanged else rights
        return self._rights[controller]

    def dead_webhooks(self) -> Iterator[Webhook]:
        return (webhook for webhook in self.webhooks if webhook.service in self.dead)

    @cached_property
    def _roles(self) -> RoleIndex:
        return roles_after(self.scene.directory.roles, self.scene.cluster_roles, self.removal)

    def _what_befalls(self, pod: Pod) -> Why | None:
        mould, action, removal = pod.mould, self.step.action, self.removal
        if self.step.deletes:
            if pod.namespace in removal.namespaces or (mould.keeper and removal.takes(mould.keeper)):
                return Why.DELETED
            if not (removal.deletes(pod.ref) or (mould.owner and removal.takes(mould.owner))):
                return None
            return Why.REPLACED if mould.owner else Why.DELETED
        if action is Action.STOP:
            return (
                (Why.REPLACED if mould.owner else Why.ALONE) if (mould.keeper or pod.ref) in self.step.objects else None
            )
        if pod.node not in self._nodes or (action is Action.DRAIN and mould.is_tied_to_its_node):
            return None
        if not mould.owner or mould.is_tied_to_its_node:
            return Why.ALONE
        if action is Action.LOSE and (mould.owner.type == REPLICATED["StatefulSet"] or mould.outstays_its_node):
            return Why.STRANDED
        return Why.REPLACED if self._finds_room(pod) else Why.NO_ROOM

    def _finds_room(self, pod: Pod) -> bool:
        key, nodes = (pod.mould, pod.node), self.scene.nodes
        if key not in self._has_room:
            others = (node for name, node in nodes.items() if name not in self._nodes)
            self._has_room[key] = not nodes or any(pod.mould.fits(node, nodes.get(pod.node)) for node in others)
        return self._has_room[key]

    def _settle(self) -> set[Key]:
        backends = self.scene.backends
        down = {key for key, backend in backends.items() if not backend.is_up or self._fate_of_service(key)}
        while back := {key for key in down if self._comes_back(key, down)}:
            down -= back
        blocks: dict[Mould, Webhook | None] = {}
        for pod, fate in self.fates.items():
            if fate.why is Why.REPLACED:
                if pod.mould not in blocks:
                    blocks[pod.mould] = self._blocker(pod, down)
                if blocker := blocks[pod.mould]:
                    self.fates[pod] = Fate(Why.BLOCKED, pod, blocker)
            elif fate.why is Why.NO_ROOM and not pod.mould.host_network:
                self.fates[pod] = next(self._without_network(pod, down), fate)
        return down

    def _comes_back(self, service: Key, down: set[Key]) -> bool:
        if self._loses_route(service):
            return False
        return any(
            self.fates[pod].why is Why.REPLACED and not self._blocker(pod, down) if pod in self.fates else pod.starting
            for pod in self.scene.backends[service].pods
        )

    def _blocker(self, pod: Pod, down: set[Key]) -> Webhook | None:
        for webhook in self.webhooks:
            if webhook.service in down:
                match = blocking.blocks_pod(webhook, pod.namespace, pod.mould.labels, self.scene.namespaces)
                if match is Match.YES:
                    return webhook
                if match:
                    self.undecided.setdefault(webhook.id.name, pod)
        return None

    def _without_network(self, pod: Pod, down: set[Key]) -> Iterator[Fate]:
        for plugin in self.scene.network_plugins:
            for webhook in (one for one in self.webhooks if one.service in down):
                if (
                    blocking.blocks_pod(webhook, plugin.ref.namespace, plugin.labels, self.scene.namespaces)
                    is Match.YES
                ):
                    yield Fate(Why.NO_ROOM, pod, webhook, plugin)

    def _loses_route(self, service: Key) -> bool:
        backend, takes = self.scene.backends[service], self.removal.takes
        # The slices of a Service with pods are written again.
        unrouted = not backend.traced and bool(backend.slices) and all(map(takes, backend.slices))
        return not backend.exists or takes(SERVICES.ref(*service)) or unrouted

    def _fate_of_service(self, service: Key) -> Fate | None:
        backend = self.scene.backends[service]
        if not backend.exists or not (backend.is_up or backend.pods):
            return None  # it is broken already
        return Fate(Why.DELETED) if self._loses_route(service) else self._fate_of_pods(backend.pods)

    def _fate_of_pods(self, pods: Sequence[Pod]) -> Fate | None:
        spared = [pod for pod in pods if pod not in self.fates]
        fates = [self.fates[pod] for pod in pods if pod in self.fates]
        if not fates or any(pod.ready for pod in spared):
            return None
        best = min(fates, key=lambda fate: fate.why.value)
        if spared and not any(fate.pod and fate.pod.ready for fate in fates):
            return None
        return Fate(Why.REPLACED, best.pod) if any(pod.starting for pod in spared) else best
