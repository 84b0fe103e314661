"""`kube-vitals rbac`: the rights that cover one cluster, as a ClusterRole or as values for the chart."""

from collections.abc import Iterable
from itertools import groupby

from kube_vitals.model.builtin_types import CLUSTER_SCOPED, NAMESPACED
from kube_vitals.model.resources import Discovery, ResourceType
from kube_vitals.subjects.loads import objects as inflight

OUTPUTS = ("role", "values")

_VERBS = ("list", "watch")
_BUILT_IN = NAMESPACED | CLUSTER_SCOPED
_LEFT_OUT = {ResourceType("", "secrets"), ResourceType("events.k8s.io", "events")}
_BUILT_IN_GROUPS = {type.group for type in _BUILT_IN | _LEFT_OUT}
_PREFACE = """\
# Written by `kube-vitals rbac`. Run it again after installing an operator that brings a new API group.
# Secrets are left out. A list right shows whole objects: remove any group whose objects hold credentials.
"""

Rule = dict[str, list[str]]


def render(discovery: Discovery, output: str) -> str:
    import yaml

    # A group that is failing just now lists no types, but will have some.
    failing = {group for (group, _), available in discovery.available.items() if not available}
    groups = sorted(({type.group for type in discovery.types} | failing) - _BUILT_IN_GROUPS)
    # What a newer release, or a feature gate, has added to Kubernetes' own groups.
    newer = {type for type in discovery.types if type.group in _BUILT_IN_GROUPS} - _BUILT_IN - _LEFT_OUT

    document: dict[str, object]
    if output == "values":
        # The list stands in for the chart's look-up, which `helm template` cannot make.
        document = {"rbac": {"coverCustomResources": False, "apiGroups": groups, "resources": sorted(map(str, newer))}}
    else:
        whole_groups = [{"apiGroups": groups, "resources": ["*"], "verbs": list(_VERBS)}] if groups else []
        document = {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": "kube-vitals"},
            "rules": [
                *rules_for(_BUILT_IN | newer),
                *whole_groups,
                {"nonResourceURLs": ["/metrics", inflight.PATH], "verbs": ["get"]},
            ],
        }
    return _PREFACE + yaml.safe_dump(document, sort_keys=False)


def rules_for(types: Iterable[ResourceType]) -> list[Rule]:
    """One rule per group, with its types by name."""
    return [
        {"apiGroups": [group], "resources": [type.resource for type in members], "verbs": list(_VERBS)}
        for group, members in groupby(sorted(types), key=lambda type: type.group)
    ]
