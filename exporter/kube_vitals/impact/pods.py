"""A pod: what would replace it, and which nodes would take the replacement."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from kube_vitals.impact.objects import NodeObject, NodeTerm, PodObject, Reference, Taint, Toleration
from kube_vitals.model.objects import Requirement, Selector
from kube_vitals.model.resources import PODS, ObjectRef, ResourceType
from kube_vitals.subjects.controllers.workloads import REPLICATED
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match, selects

NODES = ResourceType("", "nodes")
_UNREACHABLE = Taint("node.kubernetes.io/unreachable", effect="NoExecute")


@dataclass(frozen=True, eq=False, slots=True)
class Mould:
    """What the pods of one owner have in common, and pass on to their replacements."""

    # What creates them: a ReplicaSet, say. None for a bare pod.
    owner: ObjectRef | None
    # What must go for them to stay away: that ReplicaSet's Deployment, or else the owner itself.
    keeper: ObjectRef | None
    labels: Mapping[str, str]
    host_network: bool
    node_selector: Mapping[str, str]
    node_terms: tuple[NodeTerm, ...]
    tolerations: tuple[Toleration, ...]

    @classmethod
    def of(cls, pod: PodObject, types: Mapping[tuple[str, str], ResourceType]) -> Self:
        """`types` are by (group, kind)."""
        meta, spec = pod.metadata, pod.spec
        keeper = owner = next((_ref(one, meta.namespace, types) for one in meta.owner_references), None)
        if owner and owner.type == ("apps", "replicasets") and "pod-template-hash" in meta.labels:
            keeper = REPLICATED["Deployment"].ref(meta.namespace, owner.name.rpartition("-")[0])
        terms = spec.affinity.node_affinity.required.node_selector_terms
        return cls(owner, keeper, meta.labels, spec.host_network, spec.node_selector, terms, spec.tolerations)

    @property
    def is_tied_to_its_node(self) -> bool:
        """A DaemonSet's pod, or a static one. A drain leaves it running."""
        return self.owner is not None and self.owner.type in (REPLICATED["DaemonSet"], NODES)

    @property
    def outstays_its_node(self) -> bool:
        """Whether it is never evicted from a node that is unreachable."""
        return any(_tolerates(one, _UNREACHABLE) and one.toleration_seconds is None for one in self.tolerations)

    def fits(self, node: NodeObject, present: NodeObject | None) -> bool:
        """A rule that its `present` node breaks as well is evidently not applied to it. Resources are not weighed."""
        if node.spec.unschedulable or node.status.ready in ("False", "Unknown"):
            return False
        return self._objections(node) <= (self._objections(present) if present else set())

    def _objections(self, node: NodeObject) -> set[str]:
        found = {
            taint.key
            for taint in node.spec.taints
            if taint.effect != "PreferNoSchedule" and not any(_tolerates(one, taint) for one in self.tolerations)
        }
        labelled = self.node_selector.items() <= node.metadata.labels.items()
        if not labelled or (self.node_terms and not any(_meets(term, node) for term in self.node_terms)):
            found.add("")
        return found


@dataclass(frozen=True, eq=False, slots=True)
class Pod:
    """One that runs or is about to."""

    namespace: str
    name: str
    node: str
    ready: bool
    pending: bool
    claims: tuple[str, ...]
    mould: Mould

    @classmethod
    def of(cls, pod: PodObject, mould: Mould) -> Self:
        meta, status = pod.metadata, pod.status
        claims = tuple(filter(None, (volume.persistent_volume_claim.claim_name for volume in pod.spec.volumes)))
        namespace, node = sys.intern(meta.namespace), sys.intern(pod.spec.node_name)
        ready = status.ready == "True"
        return cls(namespace, meta.name, node, ready, status.phase == "Pending" and not ready, claims, mould)

    @property
    def starting(self) -> bool:
        """It has a node, and may yet serve."""
        return self.pending and bool(self.node)

    @property
    def ref(self) -> ObjectRef:
        return PODS.ref(self.namespace, self.name)


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    return selects(selector, KnownLabels(labels)) is Match.YES


def _ref(owner: Reference, namespace: str, types: Mapping[tuple[str, str], ResourceType]) -> ObjectRef:
    group = owner.api_version.rpartition("/")[0]
    type_ = types.get((group, owner.kind)) or ResourceType(group, f"{owner.kind.lower()}s")
    return type_.ref("" if type_ == NODES else namespace, owner.name)


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    return (
        toleration.key in ("", taint.key)
        and toleration.effect in ("", taint.effect)
        and (toleration.operator == "Exists" or toleration.value == taint.value)
    )


def _meets(term: NodeTerm, node: NodeObject) -> bool:
    fields = {"metadata.name": node.metadata.name}
    return all(_holds(one, node.metadata.labels) for one in term.match_expressions) and all(
        _holds(one, fields) for one in term.match_fields
    )


def _holds(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    if requirement.operator not in ("Gt", "Lt"):
        return matches(Selector(match_expressions=(requirement,)), labels)
    try:
        excess = int(labels[requirement.key]) - int(requirement.values[0])
    except (LookupError, ValueError):
        return False
    return excess > 0 if requirement.operator == "Gt" else excess < 0
