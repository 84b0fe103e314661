"""Workloads of other kinds, such as an Argo Rollout, found through the owner references of their pods."""

from contextlib import suppress

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.model.dated import DatedObject
from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.resources import Discovery, ResourceType
from kube_vitals.subjects.controllers.known_failures import plural
from kube_vitals.subjects.controllers.objects import PodObject
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import OwnerKind, WorkloadRecord

_REPLICA_SETS = ResourceType("apps", "replicasets")
_OWNERS = Codec(DatedObject, lambda found: found.metadata.owner_references)


async def foreign_workload(source: Source, discovery: Discovery | None, pod: PodObject) -> WorkloadRecord | None:
    """None for a pod that is meant to end, or whose owner is one of Kubernetes' own kinds."""
    namespace, owner = pod.metadata.namespace, next(iter(pod.metadata.owner_references), None)
    if not owner or pod.spec.restart_policy != "Always" or pod.metadata.deletion_timestamp:
        return None
    if (_group(owner), owner.kind) == ("apps", "ReplicaSet"):
        with suppress(ApiError):  # a narrow role may lack this type, which is no blindness
            owner = next(iter(await source.one(_REPLICA_SETS, (namespace, owner.name), _OWNERS) or ()), owner)
    if "." not in (group := _group(owner)) or not owner.kind.isalnum():
        return None
    served = (one.type for one in (discovery.types.values() if discovery else ()) if one.kind == owner.kind)
    type_ = next((one for one in served if one.group == group), ResourceType(group, plural(owner.kind)))
    return WorkloadRecord.of_owner(OwnerKind.of(owner.kind, type_), owner.name, pod)


def _group(owner: NamedOwner) -> str:
    return owner.api_version.rpartition("/")[0]
