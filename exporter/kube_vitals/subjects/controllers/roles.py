"""What is kept of roles and their bindings."""

import sys
from functools import lru_cache
from typing import NamedTuple, Self

from kube_vitals.model.cache import Key
from kube_vitals.model.dated import DatedMeta, unix
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.objects import BindingObject, Reference, RoleObject

ROLES, CLUSTER_ROLES, ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS = (
    ResourceType("rbac.authorization.k8s.io", resource)
    for resource in ("roles", "clusterroles", "rolebindings", "clusterrolebindings")
)
USER_PREFIX = "system:serviceaccount:"
# In an account's key, any namespace or any name.
ANY = "*"
_GROUP_PREFIX = "system:serviceaccounts:"


@lru_cache(2048)
def _shared(words: tuple[str, ...]) -> tuple[str, ...]:
    """Thousands of roles are made of the same few lists."""
    return tuple(map(sys.intern, words))


class Rule(NamedTuple):
    verbs: tuple[str, ...]
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    names: tuple[str, ...] = ()

    def has_verb(self, *verbs: str) -> bool:
        return "*" in self.verbs or any(verb in self.verbs for verb in verbs)

    def covers(self, type_: ResourceType) -> bool:
        """`type_.resource` may end in a subresource."""
        if "*" not in self.groups and type_.group not in self.groups:
            return False
        subresource = type_.resource.partition("/")[2]
        return "*" in self.resources or type_.resource in self.resources or f"*/{subresource}" in self.resources


class Role(NamedTuple):
    rules: tuple[Rule, ...]
    # When it was last edited; None if it is as it was created.
    edited: float | None = None

    @classmethod
    def of(cls, role: RoleObject) -> Self:
        rules = (
            Rule(*map(_shared, (rule.verbs or (), rule.api_groups, rule.resources, rule.resource_names)))
            for rule in role.rules or ()
            if rule.resources
        )
        return cls(tuple(rules), _edited(role.metadata))


class Binding(NamedTuple):
    # The namespace is "" for a ClusterRole.
    role: Key
    accounts: tuple[Key, ...]
    # Whether the API server made it. Those accounts are the controller manager's, and no pod runs as them.
    built_in: bool = False

    @classmethod
    def of(cls, binding: BindingObject) -> Self | None:
        """None if it gives nothing to a service account."""
        meta, role = binding.metadata, binding.role_ref
        namespace = sys.intern(meta.namespace)
        accounts = tuple(filter(None, (_account(subject, namespace) for subject in binding.subjects or ())))
        built_in = meta.labels.get("kubernetes.io/bootstrapping") == "rbac-defaults"
        return cls((namespace if role.kind == "Role" else "", role.name), accounts, built_in) if accounts else None


def account_of(user: str) -> Key | None:
    """The service account behind a user name, if it is one."""
    namespace, _, name = user.removeprefix(USER_PREFIX).partition(":")
    return (namespace, name) if user.startswith(USER_PREFIX) else None


def _account(subject: Reference, binding_namespace: str) -> Key | None:
    name = subject.name
    if subject.kind == "ServiceAccount":
        return sys.intern(subject.namespace or binding_namespace), name
    if subject.kind == "User":
        return account_of(name)
    if subject.kind == "Group" and name.startswith(_GROUP_PREFIX):
        return name.removeprefix(_GROUP_PREFIX), ANY
    return (
        (ANY, ANY) if subject.kind == "Group" and name in ("system:serviceaccounts", "system:authenticated") else None
    )


def _edited(meta: DatedMeta) -> float | None:
    writes = [unix(entry.time) or 0 for entry in meta.managed_fields if b'"f:rules"' in bytes(entry.fields_v1)]
    last = max(writes, default=0)
    # An aggregated role is filled a moment after its creation.
    return last if last > (unix(meta.creation_timestamp) or 0) + 1 else None
