"""What is kept of a workload that may be a controller."""

import re
from typing import NamedTuple, Self

from kube_vitals.model.dated import DatedMeta, unix
from kube_vitals.model.ignoring import is_ignored
from kube_vitals.model.objects import Selector
from kube_vitals.model.resources import PODS, ObjectRef, ResourceType
from kube_vitals.model.text import shortened
from kube_vitals.subjects.controllers.objects import PodObject, RunSpec, WorkloadObject
from kube_vitals.subjects.controllers.pods import memory_bytes

SERVICE_ACCOUNTS = ResourceType("", "serviceaccounts")
REPLICATED = {kind: ResourceType("apps", f"{kind.lower()}s") for kind in ("Deployment", "StatefulSet", "DaemonSet")}
_TYPES = REPLICATED | {"Pod": PODS, "ServiceAccount": SERVICE_ACCOUNTS}
_OPERATORS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


class OwnerKind(str):
    """Another kind that owns pods, such as Rollout. It carries its type, which no table here can know."""

    type: ResourceType

    @classmethod
    def of(cls, kind: str, type_: ResourceType) -> Self:
        # Some projects have a StatefulSet of their own.
        made = cls(f"{kind}.{type_.group}" if kind in _TYPES else kind)
        made.type = type_
        return made


class WorkloadId(NamedTuple):
    """`kind` is ServiceAccount only for a controller of which nothing but its account is left."""

    namespace: str
    kind: str
    name: str

    @property
    def ref(self) -> ObjectRef:
        type_ = self.kind.type if isinstance(self.kind, OwnerKind) else _TYPES[self.kind]
        return type_.ref(self.namespace, self.name)

    @property
    def is_known_by_its_pods(self) -> bool:
        """The object itself is never read: it may be forbidden, and can have any shape."""
        return isinstance(self.kind, OwnerKind)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class CreateFailure(NamedTuple):
    """Why the API server refuses a workload's pods."""

    since: float
    message: str


class WorkloadRecord(NamedTuple):
    id: WorkloadId
    uid: str = ""
    created: float = 0
    # Empty for a static pod, which has none.
    account: str = ""
    wanted: int = 0
    ready: int = 0
    # A label selector, as a request takes it.
    selector: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    pod_labels: tuple[tuple[str, str], ...] = ()
    # spec.hostname, which replaces the pod's name as its host name.
    hostname: str = ""
    host_network: bool = False
    images: tuple[str, ...] = ()
    # What its binaries may be called. A field manager is the binary's name unless the program sets another.
    programs: frozenset[str] = frozenset()
    memory_limit: int | None = None
    annotated: bool = False
    ignored: bool = False
    # Whether it has been rolled out more than once.
    revised: bool = False
    unavailable_since: float | None = None
    create_failure: CreateFailure | None = None
    # For a static pod, its name without its node's. The copies on other nodes share it.
    component: str = ""

    @classmethod
    def of(cls, kind: str, workload: WorkloadObject) -> Self:
        meta, spec, status = workload.metadata, workload.spec, workload.status
        conditions = {(entry.type, entry.status): entry for entry in status.conditions}
        refused, unavailable = conditions.get(("ReplicaFailure", "True")), conditions.get(("Available", "False"))
        wanted = status.desired_number_scheduled if spec.replicas is None else spec.replicas
        record = cls._running(kind, meta, spec.template.metadata, spec.template.spec)
        return record._replace(
            wanted=0 if meta.deletion_timestamp else wanted,
            ready=status.ready_replicas or status.number_ready,
            selector=_selector_text(spec.selector),
            revised=meta.annotations.revision not in ("", "1"),
            unavailable_since=unix(unavailable.last_transition_time) if unavailable else None,
            create_failure=CreateFailure(
                unix(refused.last_transition_time) or record.created, shortened(refused.message)
            )
            if refused
            else None,
        )

    @classmethod
    def of_pod(cls, pod: PodObject) -> Self | None:
        """A static or bare pod as its own workload. None for one that has an owner, or is meant to end."""
        meta = pod.metadata
        static = any(owner.kind == "Node" for owner in meta.owner_references)
        done = meta.deletion_timestamp or pod.status.phase == "Succeeded"
        record = cls._running("Pod", meta, meta, pod.spec)._replace(wanted=0 if done else 1)
        if static:
            return record._replace(account="", component=meta.name.removesuffix(f"-{pod.spec.node_name}"))
        standalone = not meta.owner_references and pod.spec.restart_policy == "Always"
        replicated = any(owner.kind in ("ReplicaSet", *REPLICATED) for owner in meta.owner_references)
        return record if standalone or (record.annotated and not replicated) else None

    @classmethod
    def of_owner(cls, kind: OwnerKind, name: str, pod: PodObject) -> Self:
        """A workload of another kind, from one of its pods. Of their labels, those that name it select them all."""
        meta = pod.metadata
        record = cls._running("Pod", meta, meta, pod.spec)
        naming = ",".join(f"{key}={name}" for key, value in sorted(meta.labels.items()) if value == name)
        programs = record.programs - {meta.name} | {name}
        id_ = WorkloadId(meta.namespace, kind, name)
        # It is older than its pods, by a time that is not known.
        return record._replace(id=id_, created=0, wanted=1, selector=naming, programs=programs, hostname="")

    @classmethod
    def _running(cls, kind: str, meta: DatedMeta, pod_meta: DatedMeta, spec: RunSpec) -> Self:
        programs = {meta.name}
        for container in spec.containers:
            repository = re.split("[:@]", container.image.rpartition("/")[2])[0]
            programs |= {container.name, repository, *(word.rpartition("/")[2] for word in container.command[:1])}
        limits = [memory_bytes(container.resources.limits.memory) for container in spec.containers]
        pod_limit = memory_bytes(spec.resources.limits.memory)
        return cls(
            WorkloadId(meta.namespace, kind, meta.name),
            meta.uid,
            unix(meta.creation_timestamp) or 0,
            spec.service_account_name or "default",
            labels=tuple(meta.labels.items()),
            pod_labels=tuple(pod_meta.labels.items()),
            hostname=spec.hostname,
            host_network=spec.host_network,
            images=tuple(shortened(container.image, 200) for container in spec.containers),
            programs=frozenset(name for name in programs if len(name) <= 128),
            # Sidecars are the smaller ones. One container with no limit may be the controller, so then none is known.
            memory_limit=max(filter(None, limits)) if limits and all(limits) else pod_limit,
            annotated="true" in (meta.annotations.controller, pod_meta.annotations.controller),
            ignored=is_ignored(meta.annotations.ignore) or is_ignored(pod_meta.annotations.ignore),
        )

    def owns(self, pod: PodObject) -> bool:
        """Selectors may overlap, so a pod that matches can be another workload's."""
        kind, name = self.id.kind, self.id.name
        if kind == "Pod":
            return pod.metadata.name == name
        owners = pod.metadata.owner_references
        by_replica_set = any(owner.kind == "ReplicaSet" and owner.name.rpartition("-")[0] == name for owner in owners)
        if by_replica_set and (kind == "Deployment" or self.id.is_known_by_its_pods):
            return True
        return any((owner.kind, owner.name) == (kind.partition(".")[0], name) for owner in owners)


def _selector_text(selector: Selector) -> str:
    equal = [f"{key}={value}" for key, value in selector.match_labels.items()]
    others = [
        _OPERATORS[entry.operator].format(entry.key, ",".join(entry.values)) for entry in selector.match_expressions
    ]
    return ",".join(equal + others)
