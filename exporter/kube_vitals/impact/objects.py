"""The parts of pods, nodes, budgets and a few other objects that decide what a step breaks."""

from datetime import datetime

from msgspec import field

from kube_vitals.model.objects import Condition, Requirement, Schema, Selector
from kube_vitals.subjects.webhooks.objects import EndpointConditions, ServiceSpec


class Reference(Schema, frozen=True):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""


class Meta(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = field(default_factory=dict)
    owner_references: tuple[Reference, ...] = ()


class Named(Schema, frozen=True):
    metadata: Meta = field(default_factory=Meta)


class Taint(Schema, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Taint, frozen=True):
    operator: str = "Equal"
    toleration_seconds: int | None = None


class NodeTerm(Schema, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeTerms(Schema, frozen=True):
    node_selector_terms: tuple[NodeTerm, ...] = ()


class NodeAffinity(Schema, frozen=True):
    required: NodeTerms = field(name="requiredDuringSchedulingIgnoredDuringExecution", default=NodeTerms())


class Affinity(Schema, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()


class HostPath(Schema, frozen=True):
    path: str = ""


class Claim(Schema, frozen=True):
    claim_name: str = ""


class Volume(Schema, frozen=True):
    host_path: HostPath = HostPath()
    persistent_volume_claim: Claim = Claim()


class Container(Schema, frozen=True):
    image: str = ""


class PodSpec(Schema, frozen=True):
    node_name: str = ""
    host_network: bool = False
    node_selector: dict[str, str] = field(default_factory=dict)
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    volumes: tuple[Volume, ...] = ()
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()


class Status(Schema, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()

    @property
    def ready(self) -> str:
        """True, False, Unknown, or empty where nothing is reported."""
        return next((entry.status for entry in self.conditions if entry.type == "Ready"), "")


class PodObject(Named, frozen=True):
    spec: PodSpec = field(default_factory=PodSpec)
    status: Status = Status()


class DaemonSetSpec(Schema, frozen=True):
    template: PodObject = field(default_factory=PodObject)


class DaemonSetObject(Named, frozen=True):
    spec: DaemonSetSpec = field(default_factory=DaemonSetSpec)


class NodeSpec(Schema, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeObject(Named, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: Status = Status()


class BudgetSpec(Schema, frozen=True):
    # None selects no pod, and an empty one selects all.
    selector: Selector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Schema, frozen=True):
    observed_generation: int = 0
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0


class BudgetObject(Named, frozen=True):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


class ServiceObject(Named, frozen=True):
    spec: ServiceSpec = field(default_factory=ServiceSpec)


class Endpoint(Schema, frozen=True):
    conditions: EndpointConditions = EndpointConditions()
    target_ref: Reference = Reference()


class SliceObject(Named, frozen=True):
    endpoints: tuple[Endpoint, ...] | None = None


class AggregationRule(Schema, frozen=True):
    cluster_role_selectors: tuple[Selector, ...] = ()


class ClusterRoleObject(Named, frozen=True):
    aggregation_rule: AggregationRule = AggregationRule()
