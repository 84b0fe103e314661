"""Names of API types and objects."""

import re
from typing import NamedTuple, Self

# The form of a namespace's or a Service's name.
DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class ResourceType(NamedTuple):
    """A type, whatever its version. `group` is "" for the core group and `resource` is the plural name."""

    group: str
    resource: str

    @classmethod
    def parse(cls, name: str) -> Self:
        resource, _, group = name.partition(".")
        return cls(group, resource)

    def __str__(self) -> str:
        return f"{self.resource}.{self.group}" if self.group else self.resource

    def ref(self, namespace: str = "", name: str = "") -> "ObjectRef":
        return ObjectRef(self.group, self.resource, namespace, name)


class ObjectRef(NamedTuple):
    """One object or, with an empty `name`, a whole type."""

    group: str
    resource: str
    namespace: str
    name: str

    @property
    def type(self) -> ResourceType:
        return ResourceType(self.group, self.resource)

    def __str__(self) -> str:
        return f"{self.type} {'/'.join(filter(None, (self.namespace, self.name)))}".rstrip()


class ServedType(NamedTuple):
    """A type in the version that the cluster prefers."""

    type: ResourceType
    version: str
    namespaced: bool
    kind: str = ""
    short_names: tuple[str, ...] = ()

    def path(self, namespace: str = "") -> str:
        root = f"/apis/{self.type.group}" if self.type.group else "/api"
        return f"{root}/{self.version}{f'/namespaces/{namespace}' if namespace else ''}/{self.type.resource}"


class Identity(NamedTuple):
    """Whom to impersonate."""

    user: str
    groups: tuple[str, ...] = ()


class Discovery(NamedTuple):
    """What the cluster serves: every listable, watchable type, and whether each (group, version) answered."""

    types: dict[ResourceType, ServedType]
    available: dict[tuple[str, str], bool]


NAMESPACES = ResourceType("", "namespaces")
NODES = ResourceType("", "nodes")
PODS = ResourceType("", "pods")
CLAIMS = ResourceType("", "persistentvolumeclaims")
VOLUMES = ResourceType("", "persistentvolumes")
ATTACHMENTS = ResourceType("storage.k8s.io", "volumeattachments")
SECRETS = ResourceType("", "secrets")
SERVICES = ResourceType("", "services")
EVENTS = ResourceType("", "events")
CONFIG_MAPS = ResourceType("", "configmaps")
ENDPOINTS = ResourceType("", "endpoints")
LEASES = ResourceType("coordination.k8s.io", "leases")
ENDPOINT_SLICES = ResourceType("discovery.k8s.io", "endpointslices")
CRDS = ResourceType("apiextensions.k8s.io", "customresourcedefinitions")
API_SERVICES = ResourceType("apiregistration.k8s.io", "apiservices")
MUTATING_WEBHOOKS = ResourceType("admissionregistration.k8s.io", "mutatingwebhookconfigurations")
VALIDATING_WEBHOOKS = ResourceType("admissionregistration.k8s.io", "validatingwebhookconfigurations")

# The types that can hold a leader lock, with their `lock` label.
LOCK_KINDS = {LEASES: "lease", CONFIG_MAPS: "configmap", ENDPOINTS: "endpoints"}
