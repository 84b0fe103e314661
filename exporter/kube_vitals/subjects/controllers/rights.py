"""What RBAC lets each service account do. Other authorizers may allow more, so a missing right is never certain."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import LEASES, ResourceType
from kube_vitals.subjects.controllers.roles import ANY, Binding, Role, Rule

READ = ("list", "watch")
UPDATE = ("update", "patch")
_WRITE = ("create", *UPDATE, "delete", "deletecollection")
# Creating these changes nothing. Exporters and proxies do it to authenticate their callers.
_REVIEW_GROUPS = {"authentication.k8s.io", "authorization.k8s.io"}


class Grant(NamedTuple):
    # Where it holds; "" is everywhere.
    namespace: str
    role_key: Key
    role: Role

    @property
    def role_name(self) -> str:
        return f"Role {'/'.join(self.role_key)}" if self.role_key[0] else f"ClusterRole {self.role_key[1]}"


@dataclass(frozen=True)
class Rights:
    """One account's rights. One role may be bound in thousands of namespaces, so no question walks the grants."""

    grants: tuple[Grant, ...] = ()
    # Those that every account has. They allow things, but say nothing of what this account is for.
    common: tuple[Grant, ...] = ()

    def allows(self, verbs: tuple[str, ...], type_: ResourceType, namespace: str | None, name: str = "") -> bool:
        """Whether any of `verbs` is allowed. A `namespace` of None asks for anywhere, and "" for everywhere."""
        return any(
            rule.has_verb(*verbs) and rule.covers(type_) and (not rule.names or name in rule.names)
            for role in self._roles_in(namespace)
            for rule in role.rules
        )

    def names(self, verbs: tuple[str, ...], type_: ResourceType) -> bool:
        """Whether a rule is meant for the type, or at least for its group. A wildcard role is no hint of anything."""
        return any(type_.group in rule.groups and rule.has_verb(*verbs) and rule.covers(type_) for rule in self.rules())

    def named_types(self, *verbs: str) -> set[ResourceType]:
        """The types that its rules spell out, without their subresources."""
        return {
            ResourceType(group, resource.partition("/")[0])
            for rule in self.rules()
            if rule.has_verb(*verbs)
            for group in rule.groups
            for resource in rule.resources
            if "*" not in group + resource
        }

    def reconciled_groups(self) -> set[str]:
        """The API groups in which it may write a status or a finalizer. Other writes are any client's."""
        return {
            group
            for rule in self.rules()
            if rule.has_verb(*UPDATE) and any(name.endswith(("*", "/status", "/finalizers")) for name in rule.resources)
            for group in rule.groups
        }

    def rules(self) -> Iterator[Rule]:
        return (rule for role in self._own_roles.values() for rule in role.rules)

    def spells_out(self, verbs: tuple[str, ...], type_: ResourceType) -> bool:
        """Whether a rule has the very name of the type, or of its subresource."""
        return any(
            type_.resource in rule.resources and type_.group in rule.groups and rule.has_verb(*verbs)
            for rule in self.rules()
        )

    def is_bound_in(self, namespace: str) -> bool:
        return namespace in self._by_namespace

    def roles_for(self, verbs: tuple[str, ...], group: str) -> frozenset[Key]:
        """Those of its roles that name the API group with any of `verbs`."""
        return frozenset(
            key
            for key, role in self._own_roles.items()
            if any(group in rule.groups and rule.has_verb(*verbs) for rule in role.rules)
        )

    def where(self, verbs: tuple[str, ...], *types: ResourceType) -> set[str]:
        """The namespaces in which its own grants allow any of `verbs` on any of `types`; "" is everywhere."""
        allowing = {
            key
            for key, role in self._own_roles.items()
            if any(rule.has_verb(*verbs) and not rule.names and any(map(rule.covers, types)) for rule in role.rules)
        }
        return {grant.namespace for grant in self.grants if grant.role_key in allowing} if allowing else set()

    def lost_in(self, later: "Rights") -> Iterator[tuple[str, ResourceType, str]]:
        """(verb, type, namespace) for each right that its rules spell out, and that `later` lacks."""
        lost: dict[tuple[object, ...], list[tuple[str, ResourceType]]] = {}
        for grant in self.grants:
            namespace = grant.namespace
            alike = grant.role_key, *map(id, later._roles_in(namespace))
            if alike not in lost:
                lost[alike] = [
                    (verb, type_)
                    for verb in ("list", "watch", "create", *UPDATE)
                    for type_ in sorted(Rights((grant,)).named_types(verb))
                    if self.allows((verb,), type_, namespace) and not later.allows((verb,), type_, namespace)
                ]
            yield from ((verb, type_, namespace) for verb, type_ in lost[alike])

    def _roles_in(self, namespace: str | None) -> list[Role]:
        if namespace is None:
            return [*self._own_roles.values(), *(grant.role for grant in self.common)]
        return [*self._by_namespace.get("", ()), *(self._by_namespace.get(namespace, ()) if namespace else ())]

    @cached_property
    def _own_roles(self) -> dict[Key, Role]:
        return {grant.role_key: grant.role for grant in self.grants}

    @cached_property
    def _by_namespace(self) -> dict[str, list[Role]]:
        return grouped((grant.namespace, grant.role) for grant in (*self.grants, *self.common))

    @cached_property
    def groups(self) -> frozenset[str]:
        """The API groups that its rules name."""
        return frozenset(group for rule in self.rules() for group in rule.groups)

    @cached_property
    def may_lead(self) -> bool:
        return self.names(UPDATE, LEASES)

    @cached_property
    def watches_and_writes(self) -> bool:
        return any(rule.has_verb("watch") for rule in self.rules()) and any(map(_changes_something, self.rules()))


class RoleIndex:
    def __init__(self) -> None:
        # Under the namespace "" are the cluster-wide ones.
        self.roles: dict[Key, Role] = {}
        self.bindings: dict[Key, Binding] = {}
        # Whether all four types could be read. Only then does the lack of a right mean anything.
        self.complete = False
        # The accounts that are bound to watch a type and to write one, and those that may hold a Lease.
        self.reconcilers: frozenset[Key] = frozenset()
        self.electors: frozenset[Key] = frozenset()
        self._grants: dict[Key, tuple[Grant, ...]] = {}
        self._rights: dict[Key, Rights] = {}

    def reindex(self) -> None:
        grants: dict[Key, list[Grant]] = defaultdict(list)
        installed: set[Key] = set()
        for (namespace, _), binding in self.bindings.items():
            if role := self.roles.get(binding.role):
                grant = Grant(namespace, binding.role, role)
                for account in binding.accounts:
                    grants[account].append(grant)
                if not binding.built_in:
                    installed.update(binding.accounts)
        self._grants = {account: tuple(found) for account, found in grants.items()}
        rights = {account: self._gathered(account) for account in installed - {(ANY, ANY)}}
        # Unchanged rights keep their identity, and all that was worked out about them.
        rights |= {account: known for account, known in self._rights.items() if rights.get(account) == known}
        self._rights = rights
        self.reconcilers = frozenset(account for account, own in rights.items() if own.watches_and_writes)
        self.electors = frozenset(account for account, own in rights.items() if own.may_lead)

    def of(self, account: Key) -> Rights:
        return self._rights.get(account) or self._gathered(account)

    def _gathered(self, account: Key) -> Rights:
        namespace, name = account
        if not name:
            return Rights()
        own, everyones = self._grants.get(account, ()), self._grants.get((ANY, ANY), ())
        namespaces = self._grants.get((namespace, ANY), ()) if name != ANY else ()
        # Ordinary applications run as `default`, so what it gets through its namespace's group is no hint.
        return Rights(own, namespaces + everyones) if name == "default" else Rights(own + namespaces, everyones)


def _changes_something(rule: Rule) -> bool:
    return rule.has_verb(*_WRITE) and not _REVIEW_GROUPS.issuperset(rule.groups) and set(rule.resources) != {"events"}
