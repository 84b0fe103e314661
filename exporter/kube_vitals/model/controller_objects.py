"""The parts of workloads, their pods and their roles that the controllers signal reads."""

from datetime import datetime
from typing import NamedTuple

from msgspec import field

from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.objects import IGNORE_ANNOTATION, ManagedFields, Schema
from kube_vitals.model.webhook_objects import Selector

CONTROLLER_ANNOTATION = "kube-vitals/controller"


class Markers(Schema, frozen=True):
    ignore: str = field(name=IGNORE_ANNOTATION, default="")
    controller: str = field(name=CONTROLLER_ANNOTATION, default="")
    revision: str = field(name="deployment.kubernetes.io/revision", default="")


class DatedMeta(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: Markers = Markers()
    owner_references: tuple[NamedOwner, ...] = ()
    managed_fields: tuple[ManagedFields, ...] = ()


class DatedObject(Schema, frozen=True):
    metadata: DatedMeta = field(default_factory=DatedMeta)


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


class RunSpec(Schema, frozen=True):
    service_account_name: str = ""
    node_name: str = ""
    hostname: str = ""
    host_network: bool = False
    restart_policy: str = "Always"
    containers: tuple[ContainerSpec, ...] = ()
    init_containers: tuple[ContainerSpec, ...] = ()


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


class RunStatus(Schema, frozen=True):
    phase: str = ""
    reason: str = ""
    start_time: datetime | None = None
    conditions: tuple[DatedCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class PodObject(DatedObject, frozen=True):
    spec: RunSpec = RunSpec()
    status: RunStatus = RunStatus()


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


class ReconciledObject(DatedObject, frozen=True):
    """A custom resource, whose parts can have any shape."""

    spec: object = None
    status: object = None


class Writes(NamedTuple):
    """Who wrote which parts of an object, and when."""

    created: float
    generation: int
    # Whether it is gone or on its way.
    deleted: bool
    # (field manager, Unix time, fieldsV1)
    entries: list[tuple[str, float, bytes]]


def unix(time: datetime | None) -> float | None:
    """The kubelet writes the epoch as the start of a container that never ran."""
    return time.timestamp() if time and time.year > 1970 else None
