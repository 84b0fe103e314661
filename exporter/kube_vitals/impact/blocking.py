"""What a webhook with no server blocks."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.model.objects import Selector
from kube_vitals.model.resources import PODS, ResourceType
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
    webhook: Webhook,
    namespaces: NamespaceIndex,
    gone_types: Collection[ResourceType] = (),
    gone_namespaces: Collection[str] = (),
) -> str:
    """Such as "creating or updating pods in 3 namespaces". Empty if all that it covers is gone."""
    spec = webhook.spec
    covered = [
        (rule, ResourceType(group, resource))
        for rule in spec.rules
        for group in rule.api_groups
        for resource in rule.resources
        if ResourceType(group, resource.partition("/")[0]) not in gone_types
    ]
    asked = {operation for rule, _ in covered for operation in rule.operations}
    verbs = "any change of" if "*" in asked else " or ".join(word for key, word in _OPERATIONS.items() if key in asked)
    names = listing(list(dict.fromkeys(_type_name(type_) for _, type_ in covered)), 4)
    where = ""
    if spec.namespace_selector != Selector() and any(rule.scope != "Cluster" for rule, _ in covered):
        selected = sorted(namespaces.selected(spec.namespace_selector) - set(gone_namespaces))
        if namespaces.names and not selected:
            return ""
        where = f" in {listing(selected) if 0 < len(selected) < 3 else text.count(len(selected), 'namespace')}"
    some = "certain " if spec.object_selector != Selector() or spec.match_conditions else ""
    return f"{verbs} {some}{names}{where}" if covered else ""


def _type_name(type_: ResourceType) -> str:
    resource, slash, part = type_.resource.partition("/")
    if resource == "*":
        return "objects of every type" + (f" in {type_.group or 'the core group'}" if type_.group != "*" else "")
    return f"{ResourceType(type_.group.strip('*'), resource)}{slash}{part}"


def _on_part(webhook: Webhook, subresource: str) -> Webhook:
    """The webhook with only its rules for that subresource of pods, rewritten as rules for pods."""
    forms = {"*/*", "pods/*", f"*/{subresource}", f"pods/{subresource}"}
    rules = tuple(replace(rule, resources=("pods",)) for rule in webhook.spec.rules if forms & set(rule.resources))
    return webhook._replace(spec=replace(webhook.spec, rules=rules))
