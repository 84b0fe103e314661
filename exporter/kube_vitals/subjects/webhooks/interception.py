"""Whether the API server sends a request to a webhook, by the webhook's rules and selectors."""

from collections.abc import Sequence
from typing import NamedTuple

from kube_vitals.model.resources import (
    CONFIG_MAPS,
    ENDPOINT_SLICES,
    ENDPOINTS,
    LEASES,
    MUTATING_WEBHOOKS,
    NAMESPACES,
    PODS,
    SERVICES,
    VALIDATING_WEBHOOKS,
    ResourceType,
)
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.objects import Rule
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match, NamespaceIndex, selects

# What a cluster's own components write in kube-system.
_SYSTEM_TYPES = (
    PODS,
    CONFIG_MAPS,
    SERVICES,
    ENDPOINTS,
    ENDPOINT_SLICES,
    LEASES,
    ResourceType("", "secrets"),
    ResourceType("", "serviceaccounts"),
    *(ResourceType("apps", resource) for resource in ("deployments", "daemonsets", "replicasets")),
)


class Request(NamedTuple):
    operation: str
    type: ResourceType
    # Empty for a cluster-scoped object.
    namespace: str
    labels: KnownLabels = KnownLabels({})
    version: str = "v1"


def intercepts(webhook: Webhook, request: Request, namespaces: NamespaceIndex) -> Match:
    return selects_request(webhook, request, namespaces) if has_rule_for(webhook, request) else Match.NO


def selects_request(webhook: Webhook, request: Request, namespaces: NamespaceIndex) -> Match:
    """By all but the webhook's rules."""
    selector = webhook.spec.namespace_selector
    if request.namespace:
        in_scope = namespaces.selects(selector, request.namespace)
    else:
        in_scope = selects(selector, request.labels) if request.type == NAMESPACES else Match.YES
    return min(in_scope, takes_object(webhook, request.labels))


def has_rule_for(webhook: Webhook, request: Request) -> bool:
    # The API server exempts these, so that a broken webhook can always be removed.
    exempt = request.type in (MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)
    exact = webhook.spec.match_policy == "Exact"
    return not exempt and any(_rule_matches(rule, request, exact) for rule in webhook.spec.rules)


def names_type(webhook: Webhook, type_: ResourceType) -> bool:
    """Whether a rule names the type or its own API group, rather than catching it with everything else."""
    return any(
        type_.resource in rule.resources or (type_.group and type_.group in rule.api_groups)
        for rule in webhook.spec.rules
    )


def takes_object(webhook: Webhook, labels: KnownLabels) -> Match:
    # Match conditions are CEL, on the request's user and content: not known here.
    conditions = Match.MAYBE if webhook.spec.match_conditions else Match.YES
    return min(selects(webhook.spec.object_selector, labels), conditions)


def risks(webhook: Webhook, own_pods: Sequence[KnownLabels], namespaces: NamespaceIndex) -> dict[str, Match]:
    """How an outage of the webhook would spread. `own_pods` has the labels of each workload that serves it."""
    found = {}
    if webhook.fails_closed and webhook.service:
        creations = (Request("CREATE", PODS, webhook.service[0], labels) for labels in own_pods)
        found["intercepts_itself"] = max(intercepts(webhook, creation, namespaces) for creation in creations)
    if webhook.fails_closed:
        writes = (Request(verb, type_, "kube-system") for type_ in _SYSTEM_TYPES for verb in ("CREATE", "UPDATE"))
        if write := next((request for request in writes if has_rule_for(webhook, request)), None):
            found["intercepts_kube_system"] = intercepts(webhook, write, namespaces)
    # Failing open is no protection here: a leader gives up before the webhook's time-out.
    if has_rule_for(webhook, Request("UPDATE", LEASES, "any")):
        anywhere = namespaces.selects_any(webhook.spec.namespace_selector)
        found["intercepts_leases"] = min(anywhere, takes_object(webhook, KnownLabels({})))
    return {risk: match for risk, match in found.items() if match}


def _rule_matches(rule: Rule, request: Request, exact: bool) -> bool:
    def names(wanted: str, listed: tuple[str, ...]) -> bool:
        return "*" in listed or wanted in listed

    resource = request.type.resource
    return (
        names(request.type.group, rule.api_groups)
        and names(request.operation, rule.operations)
        and not {"*", "*/*", resource, f"{resource}/*"}.isdisjoint(rule.resources)
        and (not exact or names(request.version, rule.api_versions))
        and rule.scope in ("*", "Namespaced" if request.namespace else "Cluster")
    )
