"""The rights that are left once some roles, bindings and service accounts are gone."""

from collections.abc import Iterator, Mapping

from kube_vitals.impact.objects import ClusterRoleObject
from kube_vitals.impact.pods import matches
from kube_vitals.impact.removal import Removal
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import ObjectRef
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.rights import Rights, RoleIndex
from kube_vitals.subjects.controllers.roles import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES
from kube_vitals.subjects.controllers.workloads import SERVICE_ACCOUNTS

# Every operator adds its types to these, for people. No controller is written to need that.
_FOR_PEOPLE = ("admin", "edit", "view")


def account_ref(controller: Controller) -> ObjectRef:
    return SERVICE_ACCOUNTS.ref(*controller.account)


def own_rights(controller: Controller) -> Rights:
    """Without the roles that are meant for people."""
    grants = controller.rights.grants
    return Rights(tuple(one for one in grants if one.role_key[0] or one.role_key[1] not in _FOR_PEOPLE))


def granting_objects(roles: RoleIndex) -> Iterator[ObjectRef]:
    yield from map(_role_ref, roles.roles)
    yield from map(_binding_ref, roles.bindings)


def roles_after(before: RoleIndex, cluster_roles: Mapping[str, ClusterRoleObject], removal: Removal) -> RoleIndex:
    """`before` itself if nothing changes."""
    if not removal.named or not any(map(removal.takes, granting_objects(before))):
        return before
    after = RoleIndex()
    after.bindings = {key: one for key, one in before.bindings.items() if not removal.takes(_binding_ref(key))}
    after.roles = {key: one for key, one in before.roles.items() if not removal.takes(_role_ref(key))}
    for name, aggregate in cluster_roles.items():
        selectors = aggregate.aggregation_rule.cluster_role_selectors
        if selectors and ("", name) in after.roles and name not in _FOR_PEOPLE:
            parts = [
                ("", other)
                for other, part in cluster_roles.items()
                if other != name and any(matches(selector, part.metadata.labels) for selector in selectors)
            ]
            if any(key not in after.roles for key in parts):
                rules = tuple(rule for key in parts if key in after.roles for rule in after.roles[key].rules)
                after.roles["", name] = after.roles["", name]._replace(rules=rules)
    after.reindex()
    return after


def _role_ref(key: Key) -> ObjectRef:
    return (ROLES if key[0] else CLUSTER_ROLES).ref(*key)


def _binding_ref(key: Key) -> ObjectRef:
    return (ROLE_BINDINGS if key[0] else CLUSTER_ROLE_BINDINGS).ref(*key)
