"""The parts of workloads, their pods and their roles that the controllers signal reads."""

from datetime import datetime

from msgspec import field

from kube_vitals.model.dated import DatedObject
from kube_vitals.model.objects import Object, Schema, Selector


class DatedCondition(Schema, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class Limits(Schema, frozen=True):
    memory: str = ""


class Resources(Schema, frozen=True):
    limits: Limits = Limits()


class ContainerSpec(Schema, frozen=True):
    name: str = ""
    image: str = ""
    command: tuple[str, ...] = ()
    resources: Resources = Resources()
    # "Always" makes an init container a sidecar.
    restart_policy: str = ""


class HostPath(Schema, frozen=True):
    path: str = ""


class Volume(Schema, frozen=True):
    host_path: HostPath | None = None


class RunSpec(Schema, frozen=True):
    service_account_name: str = ""
    node_name: str = ""
    hostname: str = ""
    host_network: bool = False
    restart_policy: str = "Always"
    containers: tuple[ContainerSpec, ...] = ()
    init_containers: tuple[ContainerSpec, ...] = ()
    resources: Resources = Resources()
    volumes: tuple[Volume, ...] = ()


class StateDetail(Schema, frozen=True):
    reason: str = ""
    # Written by the program, so it may hold anything: never keep it.
    message: str = ""
    exit_code: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None


class ContainerState(Schema, frozen=True):
    waiting: StateDetail | None = None
    running: StateDetail | None = None
    terminated: StateDetail | None = None


class ContainerStatus(Schema, frozen=True):
    name: str = ""
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    resources: Resources = Resources()


class RunStatus(Schema, frozen=True):
    phase: str = ""
    reason: str = ""
    message: str = ""
    start_time: datetime | None = None
    conditions: tuple[DatedCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class PodObject(DatedObject, frozen=True):
    spec: RunSpec = RunSpec()
    status: RunStatus = RunStatus()


class NodeStatus(Schema, frozen=True):
    conditions: tuple[DatedCondition, ...] = ()


class NodeObject(Object, frozen=True):
    status: NodeStatus = NodeStatus()


class PodTemplate(DatedObject, frozen=True):
    spec: RunSpec = RunSpec()


class ReplicatedSpec(Schema, frozen=True):
    replicas: int | None = None
    selector: Selector = field(default_factory=Selector)
    template: PodTemplate = field(default_factory=PodTemplate)


class ReplicatedStatus(Schema, frozen=True):
    desired_number_scheduled: int = 0
    ready_replicas: int = 0
    number_ready: int = 0
    conditions: tuple[DatedCondition, ...] = ()


class WorkloadObject(DatedObject, frozen=True):
    """A Deployment, StatefulSet or DaemonSet."""

    spec: ReplicatedSpec = field(default_factory=ReplicatedSpec)
    status: ReplicatedStatus = ReplicatedStatus()


class PolicyRule(Schema, frozen=True):
    verbs: tuple[str, ...] | None = None
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    resource_names: tuple[str, ...] = ()


class RoleObject(DatedObject, frozen=True):
    rules: tuple[PolicyRule, ...] | None = None


class Reference(Schema, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""


class BindingObject(DatedObject, frozen=True):
    role_ref: Reference = Reference()
    subjects: tuple[Reference, ...] | None = None


class ApiServiceSpec(Schema, frozen=True):
    service: Reference | None = None


class ApiServiceObject(DatedObject, frozen=True):
    spec: ApiServiceSpec = ApiServiceSpec()
