"""What a webhook with no server blocks."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.model.objects import Selector
from kube_vitals.model.resources import NAMESPACES, PODS, ResourceType
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.interception import Request, intercepts
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match, NamespaceIndex

_OPERATIONS = {"CREATE": "creating", "UPDATE": "updating", "DELETE": "deleting", "CONNECT": "connecting to"}


def can_block(webhook: Webhook) -> bool:
    return webhook.fails_closed and webhook.id.phase != "conversion"


def title(webhook: Webhook) -> str:
    return f"{webhook.id.phase} webhook {webhook.id.name}"


def blocks_pod(webhook: Webhook, namespace: str, labels: Mapping[str, str], namespaces: NamespaceIndex) -> Match:
    """Whether such a pod could not be created, scheduled or reported Ready."""
    if not can_block(webhook):
        return Match.NO
    creation = Request("CREATE", PODS, namespace, KnownLabels(labels))
    return max(
        intercepts(webhook, creation, namespaces),
        intercepts(_on_part(webhook, "binding"), creation._replace(labels=KnownLabels({})), namespaces),
        intercepts(_on_part(webhook, "status"), creation._replace(operation="UPDATE"), namespaces),
    )


def blocked_requests(
    webhooks: Iterable[Webhook],
    namespaces: NamespaceIndex,
    gone_types: Collection[ResourceType] = (),
    gone_namespaces: Collection[str] = (),
) -> str:
    """Such as "creating or updating pods in 3 namespaces". Empty if all that they cover is gone."""
    covered = [
        (webhook.spec, rule, ResourceType(group, resource))
        for webhook in webhooks
        for rule in webhook.spec.rules
        if rule.scope == "Cluster"
        or not namespaces.names
        or namespaces.selected(webhook.spec.namespace_selector) - set(gone_namespaces)
        for group in rule.api_groups
        for resource in rule.resources
        if rule.operations
        if ResourceType(group, resource.partition("/")[0]) not in gone_types
    ]
    if not covered:
        return ""
    asked = {operation for _, rule, _ in covered for operation in rule.operations}
    *others, last = [word for key, word in _OPERATIONS.items() if key in asked or ("*" in asked and key != "CONNECT")]
    verbs = f"{', '.join(others)} or {last}" if others else last
    names = listing(list(dict.fromkeys(_type_name(type_) for _, _, type_ in covered)), 3)
    some = "certain " * all(spec.object_selector != Selector() or bool(spec.match_conditions) for spec, _, _ in covered)
    selectors = [
        spec.namespace_selector for spec, rule, type_ in covered if rule.scope != "Cluster" and type_ != NAMESPACES
    ]
    selected = sorted(set[str]().union(*map(namespaces.selected, selectors)) - set(gone_namespaces))
    where = ""
    if selected and Selector() not in selectors:
        where = f", in {listing(selected) if len(selected) < 3 else text.count(len(selected), 'namespace')}"
    return f"{verbs} {some}{names}{where}"


def _type_name(type_: ResourceType) -> str:
    resource, slash, part = type_.resource.partition("/")
    if resource == "*":
        return "anything" + (f" of {type_.group or 'the core group'}" if type_.group != "*" else "")
    return f"{ResourceType(type_.group.strip('*'), resource)}{slash}{part}"


def _on_part(webhook: Webhook, subresource: str) -> Webhook:
    """The webhook with only its rules for that subresource of pods, rewritten as rules for pods."""
    forms = {"*/*", "pods/*", f"*/{subresource}", f"pods/{subresource}"}
    rules = tuple(replace(rule, resources=("pods",)) for rule in webhook.spec.rules if forms & set(rule.resources))
    return webhook._replace(spec=replace(webhook.spec, rules=rules))
