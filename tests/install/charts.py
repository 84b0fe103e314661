"""Render and install the chart, and the value sets that several tests share."""

import json
import re

import yaml

from lab.helm import CHART, ROOT, helm
from lab.manifests import namespace

SECRETS = "/etc/kube-vitals/secrets"
TLS = {"cert_file": f"{SECRETS}/serving/tls.crt", "key_file": f"{SECRETS}/serving/tls.key"}
MUTUAL_TLS = {**TLS, "client_ca_file": f"{SECRETS}/serving/ca.crt", "client_auth_type": "RequireAndVerifyClientCert"}

STACK = {
    "kubePrometheusStack": {"release": "monitoring"},
    "replicas": 2,
    "networkPolicy": {"enabled": True, "apiServer": {"cidrs": ["192.0.2.0/24"]}},
    "probeWebhookTls": True,
}
ROUTED = {
    "kubePrometheusStack": {"release": "monitoring"},
    "alertmanagerConfig": {
        "enabled": True,
        "receivers": {
            "default": {"webhookConfigs": [{"url": "http://127.0.0.1:9/tickets", "sendResolved": True}]},
            "critical": {"pagerdutyConfigs": [{"routingKey": {"name": "pager", "key": "key"}}]},
        },
    },
}
AUDITED = {
    "audit": {"enabled": True, "tokenSecret": "audit-token", "webConfig": {"tls_server_config": TLS}},
    "secretMounts": ["serving"],
    "networkPolicy": {"enabled": True},
}


def render(values=None, *flags, release="kube-vitals", chart=CHART):
    """`values` come last, so they win over a file in `flags`."""
    text = helm("template", release, chart, "--namespace=vitals", *flags, "--values=-", values=json.dumps(values or {}))
    return [manifest for manifest in yaml.load_all(text, yaml.CSafeLoader) if manifest]


def of_kind(manifests, kind):
    return [manifest for manifest in manifests if manifest["kind"] == kind]


def only(manifests, kind):
    (manifest,) = of_kind(manifests, kind)
    return manifest


def container(manifests):
    return only(manifests, "Deployment")["spec"]["template"]["spec"]["containers"][0]


def grants(manifests):
    """What the roles among `manifests` allow, as (group, resource, verb)."""
    return {
        (group, resource, verb)
        for role in manifests
        for rule in role.get("rules", [])
        for group in rule.get("apiGroups", ["no group"])
        for resource in rule.get("resources") or rule["nonResourceURLs"]
        for verb in rule["verbs"]
    }


def documented_yaml():
    """The YAML blocks of the install page."""
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    return [*map(yaml.safe_load, blocks)]


def as_the_operator_writes(spec):
    """Alertmanager's configuration for an AlertmanagerConfig in its own namespace: our route always continues."""

    def snake_case(value):
        if isinstance(value, list):
            return [*map(snake_case, value)]
        if not isinstance(value, dict):
            return value
        if "matchType" in value:
            return value["name"] + value["matchType"] + json.dumps(value["value"])
        return {re.sub("([A-Z]+)", r"_\1", key).lower(): snake_case(item) for key, item in value.items()}

    return {
        "route": {"receiver": "theirs", "routes": [snake_case(spec["route"]) | {"continue": True}]},
        "receivers": [{"name": "theirs"}, *snake_case(spec["receivers"])],
    }


def restricted_namespace(cluster, name):
    cluster.api.create(namespace(name, labels={"pod-security.kubernetes.io/enforce": "restricted"}))


def install(cluster, namespace, values=None, *flags, chart=CHART):
    """Install or upgrade the release `kube-vitals-NAMESPACE`, and return the chart's notes."""
    target = (f"--kubeconfig={cluster.admin_kubeconfig}", f"--namespace={namespace}", "--values=-", *flags)
    return helm("upgrade", "--install", f"kube-vitals-{namespace}", chart, *target, values=json.dumps(values or {}))
