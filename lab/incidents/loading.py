"""Controllers that load many Secrets: real client-go programs, run as pods by the node stand-in."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import NamedTuple

from lab import manifests, programs
from lab.api import Json
from lab.cluster import Cluster
from lab.link import Link
from lab.node import Node
from lab.node_runs import Program, Run, controller_manager

NAMESPACE = "gateway-system"
CONTROLLER = "gateway-controller"
USER = f"system:serviceaccount:{NAMESPACE}:{CONTROLLER}"
MEMORY_LIMIT = "48Mi"
SECRETS, SECRET_BYTES = 200, 250_000
# The API server has streaming lists on by default in 1.32, and from 1.34.
CAN_STREAM = programs.KUBERNETES_MINOR >= 34 or programs.KUBERNETES_MINOR == 32

_RBAC = "rbac.authorization.k8s.io"
_LOGGED = re.compile(r"I\d{4} ([\d:.]+) .*(Listing and watching|Caches populated).*v1\.Secret\b")


class Loading(NamedTuple):
    deployment: Json
    node: Node
    link: Link


def killed_while_loading_secrets(cluster: Cluster, node: Node | None = None) -> Loading:
    """The Deployment CONTROLLER loads 50 MB of Secrets, and is killed at MEMORY_LIMIT some 6 s into each attempt.

    It streams its list where the API server can. It takes no lease. Needs a controller manager, to make its pod.
    """
    node = node or cluster.stack.enter_context(Node(cluster, "gateway-node", backoff=4))
    cluster.api.create(manifests.namespace(NAMESPACE))
    create_secrets(cluster, NAMESPACE, SECRETS)
    create_account(cluster, NAMESPACE, CONTROLLER)
    link = cluster.stack.enter_context(Link(cluster.apiserver.port, bytes_per_second=3_000_000))
    node.images[CONTROLLER] = secrets_loader(cluster, link.url)
    return Loading(cluster.api.create(deployment(NAMESPACE, CONTROLLER, memory_limit=MEMORY_LIMIT)), node, link)


def start_bare_loader(cluster: Cluster, node: Node, link: Link) -> Json:
    """The pod default/loader loads every Secret through `link`, and lives on. It needs no controller manager."""
    account = manifests.manifest("v1", "ServiceAccount", "loader", "default")
    if not cluster.api.exists(account):
        create_account(cluster, "default", "loader")
    node.images["loader"] = secrets_loader(cluster, link.url)
    template = deployment("default", "loader")["spec"]["template"]
    return cluster.api.create(manifests.pod("loader", spec=template["spec"], **template["metadata"]))


def create_secrets(cluster: Cluster, namespace: str, count: int) -> None:
    """Random, so that gzip does not shrink them."""
    secrets = (manifests.secret(f"certificate-{n}", namespace, os.urandom(SECRET_BYTES)) for n in range(count))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(cluster.api.create, secrets))


def create_account(cluster: Cluster, namespace: str, name: str) -> str:
    """A service account with a controller's rights: it may watch Secrets and write them. Returns its user name."""
    account = {"name": name, "namespace": namespace}
    rule = {"apiGroups": [""], "resources": ["secrets", "serviceaccounts"], "verbs": ["get", "list", "watch", "update"]}
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", **account}],
    }
    cluster.api.create(manifests.manifest("v1", "ServiceAccount", name, namespace))
    cluster.api.create(manifests.manifest(f"{_RBAC}/v1", "ClusterRole", name) | {"rules": [rule]})
    cluster.api.create(manifests.manifest(f"{_RBAC}/v1", "ClusterRoleBinding", name) | binding)
    return f"system:serviceaccount:{namespace}:{name}"


def deployment(namespace: str, name: str, account: str = "", memory_limit: str = "") -> Json:
    """Its image is `name`, and so is its service account unless one is given."""
    manifest = manifests.deployment(name, namespace)
    container = {"name": "controller", "image": name, "resources": {"limits": {"memory": memory_limit or "1Gi"}}}
    manifest["spec"]["template"]["spec"] = {"serviceAccountName": account or name, "containers": [container]}
    return manifest


def secrets_loader(cluster: Cluster, url: str, *, streaming: bool = CAN_STREAM) -> Program:
    """The controller manager with only its token controller, which keeps every Secret in an informer."""
    gate = [f"--feature-gates=WatchListClient={str(streaming).lower()}"] if programs.KUBERNETES_MINOR >= 30 else []
    key = f"--service-account-private-key-file={cluster.folder}/accounts.key"
    return controller_manager("--controllers=serviceaccount-token", "--leader-elect=false", "-v=3", key, *gate, url=url)


def logged_sync_seconds(run: Run) -> float | None:
    """How long a `secrets_loader` took to sync by its own log, once it has."""
    times = {what: at for at, what in reversed(_LOGGED.findall(run.process.output()))}
    if len(times) < 2:
        return None
    began, ended = (datetime.fromisoformat(f"2000-01-01T{times[what]}") for what in sorted(times, reverse=True))
    return (ended - began).total_seconds() % 86400
