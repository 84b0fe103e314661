"""Kubernetes' own listable types that the default role names: all but Secrets and the second copy of Events."""

from kube_vitals.model import builtin_types
from kube_vitals.model.resources import ResourceType


def _types(groups: dict[str, str]) -> frozenset[ResourceType]:
    return frozenset(ResourceType(group, resource) for group, names in groups.items() for resource in names.split())


NAMESPACED = _types(
    {
        "": "configmaps endpoints events limitranges persistentvolumeclaims pods podtemplates replicationcontrollers "
        "resourcequotas serviceaccounts services",
        "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
        "autoscaling": "horizontalpodautoscalers",
        "batch": "cronjobs jobs",
        "certificates.k8s.io": "podcertificaterequests",
        "coordination.k8s.io": "leases",
        "discovery.k8s.io": "endpointslices",
        "networking.k8s.io": "ingresses networkpolicies",
        "policy": "poddisruptionbudgets",
        "rbac.authorization.k8s.io": "rolebindings roles",
        "resource.k8s.io": "resourceclaims resourceclaimtemplates",
        "storage.k8s.io": "csistoragecapacities",
    }
)

CLUSTER_SCOPED = _types(
    {
        "": "namespaces nodes persistentvolumes",
        "admissionregistration.k8s.io": "mutatingadmissionpolicies mutatingadmissionpolicybindings "
        "mutatingwebhookconfigurations validatingadmissionpolicies "
        "validatingadmissionpolicybindings validatingwebhookconfigurations",
        "apiextensions.k8s.io": "customresourcedefinitions",
        "apiregistration.k8s.io": "apiservices",
        "certificates.k8s.io": "certificatesigningrequests clustertrustbundles",
        "flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
        "networking.k8s.io": "ingressclasses ipaddresses servicecidrs",
        "node.k8s.io": "runtimeclasses",
        "policy": "podsecuritypolicies",
        "rbac.authorization.k8s.io": "clusterrolebindings clusterroles",
        "resource.k8s.io": "deviceclasses devicetaintrules resourceslices",
        "scheduling.k8s.io": "priorityclasses",
        "storage.k8s.io": "csidrivers csinodes storageclasses volumeattachments volumeattributesclasses",
        "storagemigration.k8s.io": "storageversionmigrations",
    }
)


_BUILT_IN_GROUPS = {type_.group for type_ in builtin_types.NAMESPACED | builtin_types.CLUSTER_SCOPED} | {
    "events.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "metrics.k8s.io",
}


def is_custom(type_: ResourceType) -> bool:
    return "." in type_.group and type_.group not in _BUILT_IN_GROUPS
