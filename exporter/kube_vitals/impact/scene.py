"""What was read of the cluster, and the step that is to be taken in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap
from kube_vitals.impact.budgets import Budget
from kube_vitals.impact.inventory import Hold, Inventory
from kube_vitals.impact.objects import ClusterRoleObject, NodeObject
from kube_vitals.impact.pods import Pod
from kube_vitals.impact.removers import Removers, removers_of
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import Discovery, ObjectRef, ResourceType
from kube_vitals.model.sync import Failure
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.directory import Directory
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.selectors import NamespaceIndex


class Action(Enum):
    DELETE = auto()
    UNINSTALL = auto()
    DRAIN = auto()
    # Nodes fail.
    LOSE = auto()
    # All pods of a workload stop at once.
    STOP = auto()


class Step(NamedTuple):
    action: Action
    # Such as "Uninstalling keda".
    title: str
    objects: frozenset[ObjectRef]
    # Why its effects cannot be certain, in words.
    caveats: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def deletes(self) -> bool:
        return self.action in (Action.DELETE, Action.UNINSTALL)

    @property
    def nodes(self) -> set[str]:
        return {ref.name for ref in self.objects} if self.action in (Action.DRAIN, Action.LOSE) else set()


@dataclass
class Backend:
    """A Service that a webhook or an aggregated API calls."""

    exists: bool = False
    pods: list[Pod] = field(default_factory=list)
    # With a ready endpoint.
    slices: list[ObjectRef] = field(default_factory=list)
    # Whether a selector or its endpoints say which pods serve it.
    traced: bool = False

    @property
    def is_up(self) -> bool:
        return self.exists and (not self.traced or bool(self.slices) or any(pod.ready for pod in self.pods))


class NetworkPlugin(NamedTuple):
    ref: ObjectRef
    labels: Mapping[str, str]


class Reliant(NamedTuple):
    """The binding of an admission policy, with what it cannot do without."""

    binding: ObjectRef
    policy: ObjectRef
    parameters: tuple[ObjectRef, ...]
    fails_closed: bool


@dataclass
class Scene:
    discovery: Discovery
    directory: Directory
    webhooks: list[Webhook]
    namespaces: NamespaceIndex
    backends: dict[Key, Backend] = field(default_factory=dict)
    # Those of controllers, of backends and of the step's own objects.
    pods: dict[Key, Pod] = field(default_factory=dict)
    pods_of: dict[Controller, list[Pod]] = field(default_factory=dict)
    policy_bindings: list[Reliant] = field(default_factory=list)
    nodes: dict[str, NodeObject] = field(default_factory=dict)
    budgets: list[Budget] = field(default_factory=list)
    network_plugins: list[NetworkPlugin] = field(default_factory=list)
    cluster_roles: dict[str, ClusterRoleObject] = field(default_factory=dict)
    inventory: Inventory = field(default_factory=Inventory)
    # The types that are missing from the inventory, and why.
    unread: dict[ResourceType, Failure] = field(default_factory=dict)
    # What any answer would have needed.
    gaps: list[Gap] = field(default_factory=list)

    @cached_property
    def controllers(self) -> list[Controller]:
        return [one for one in self.directory.controllers if not one.removed]

    @cached_property
    def removers(self) -> dict[Hold, list[Removers]]:
        """For each of a hold's finalizers."""
        return {hold: list(removers_of(self.directory, hold)) for hold in self.inventory.holds}

    def title(self, ref: ObjectRef) -> str:
        """Such as "Deployment keda/keda-operator"."""
        served = self.discovery.types.get(ref.type)
        return f"{served.kind} {'/'.join(filter(None, (ref.namespace, ref.name)))}" if served else str(ref)
