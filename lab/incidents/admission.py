"""Admission webhooks and policies, each confined to a namespace of its own."""

import time

from lab import manifests
from lab.api import Api, Json
from lab.cluster import Cluster
from lab.webhook import Webhook

_ADMISSION = "admissionregistration.k8s.io/v1"
CONFIG_MAP_PARAMETER = {"apiVersion": "v1", "kind": "ConfigMap"}


def guarded_namespace(
    cluster: Cluster, name: str, resource: str = "configmaps", **settings: object
) -> tuple[Webhook, Json]:
    """A namespace in which a working webhook `name`.example.com reviews each new `resource`."""
    cluster.api.create(manifests.namespace(name))
    webhook = cluster.stack.enter_context(Webhook(cluster, name, "hook"))
    configuration = manifests.webhook_configuration(
        name,
        f"{name}.example.com",
        webhook.client_config,
        manifests.rule(resource),
        "Validating",
        namespaceSelector=manifests.in_namespace(name),
        **settings,
    )
    return webhook, cluster.api.create(configuration)


def replace_bundle(api: Api, configuration: Json, webhook: Webhook, authority: bytes) -> None:
    (entry,) = configuration["webhooks"]
    client_config = manifests.service_client_config(
        webhook.service["metadata"]["namespace"], "hook", webhook.port, authority
    )
    api.patch(configuration, {"webhooks": [entry | {"clientConfig": client_config}]})


def policy(name: str, expression: str = "true", **spec: object) -> Json:
    """A policy on the new pods of the namespace `name`."""
    matching = {"resourceRules": [manifests.rule("pods")], "namespaceSelector": manifests.in_namespace(name)}
    content = {"matchConstraints": matching, "validations": [{"expression": expression}], **spec}
    return manifests.manifest(_ADMISSION, "ValidatingAdmissionPolicy", name) | {"spec": content}


def binding(name: str, parameter: Json | None = None) -> Json:
    """Binds the policy of the same name."""
    reference = parameter and {"parameterNotFoundAction": "Deny", **parameter}
    spec = {"policyName": name, "validationActions": ["Deny"], "paramRef": reference}
    return manifests.manifest(_ADMISSION, "ValidatingAdmissionPolicyBinding", name) | {"spec": spec}


def event(about: Json, reason: str, message: str, type_: str = "Warning", ago: float = 0) -> Json:
    """`about` is the object as the API server returned it."""
    meta, when = about["metadata"], manifests.timestamp(time.time() - ago, whole=True)
    involved = {key: meta[key] for key in ("namespace", "name", "uid") if key in meta}
    return manifests.manifest("v1", "Event", f"{meta['name']}.{time.time_ns()}", meta.get("namespace", "default")) | {
        "involvedObject": involved | {"apiVersion": about["apiVersion"], "kind": about["kind"]},
        "type": type_,
        "reason": reason,
        "message": message,
        "firstTimestamp": when,
        "lastTimestamp": when,
    }
