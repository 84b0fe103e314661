"""Five publicly reported kinds of failure, staged on a lab cluster. What they start stops with the cluster."""

import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

from lab import manifests, programs
from lab.api import Json, collection_path
from lab.background import Repeater
from lab.cluster import Cluster
from lab.leader import Leader
from lab.link import Link
from lab.process import Process
from lab.waiting import wait_for
from lab.webhook import Answer, Webhook

SECRETS_CONTROLLER = "system:serviceaccount:default:net-controller"
FLAKY_WEBHOOK = "validation.shop.example.com"
ORPHANED_WEBHOOK = "inject.mesh.example.com"
STUCK_FINALIZER = "serving-operator-cleanup"


def _read_rule(group: str, resource: str) -> Json:
    return {"apiGroups": [group], "resources": [resource], "verbs": ["get", "list", "watch"]}


def create_large_secrets(cluster: Cluster, count: int = 200) -> None:
    """100 kB each, and random, so that gzip does not shrink them."""
    cluster.api.create(manifests.namespace("certificates"))
    for number in range(count):
        cluster.api.create(manifests.secret(f"bundle-{number}", "certificates", os.urandom(100_000)))


def slow_secrets_informer(cluster: Cluster, seconds: float = 25, count: int = 200) -> Process:
    """A real client-go program, SECRETS_CONTROLLER, loads large Secrets over a link that makes it take `seconds`."""
    create_large_secrets(cluster, count)
    token = cluster.service_account("net-controller", [_read_rule("", "secrets"), _read_rule("", "serviceaccounts")])
    link = cluster.stack.enter_context(Link(cluster.apiserver.port, bytes_per_second=count * 100_000 / seconds))
    # A streaming list leaves no mark of its end in the audit stream.
    plain_lists = ["--feature-gates=WatchListClient=false"] if programs.KUBERNETES_MINOR >= 30 else []
    return cluster.start_controller_manager(
        "--leader-elect=false",
        f"--service-account-private-key-file={cluster.folder}/accounts.key",
        "-v=3",
        *plain_lists,
        controllers="serviceaccount-token",
        url=link.url,
        token=token,
    )


def flaky_webhook(cluster: Cluster) -> Webhook:
    """FLAKY_WEBHOOK hangs on one call in five and denies another, while a client keeps creating objects."""
    cluster.api.create(manifests.namespace("shop"))
    webhook = cluster.stack.enter_context(Webhook(cluster, "shop", "validation"))
    answers: Iterator[Answer] = itertools.cycle(("allow", "deny", "allow", "hang", "allow"))
    webhook.answer = lambda _: next(answers)
    cluster.api.create(
        manifests.webhook_configuration(
            "shop-validation",
            FLAKY_WEBHOOK,
            webhook.client_config,
            manifests.rule("services"),
            namespaceSelector=manifests.in_namespace("shop"),
        )
    )
    service = manifests.service("checkout", "shop")
    dry_run = f"{collection_path(service)}?dryRun=All"
    cluster.stack.enter_context(Repeater(lambda: cluster.api.request(dry_run, "POST", service), 0.3))
    return webhook


class VanishedCrd(NamedTuple):
    stuck: Json
    removed_crd: Json


def vanished_crd(cluster: Cluster) -> VanishedCrd:
    """A resource keeps STUCK_FINALIZER, because its operator's informer gets 404 on a CRD that was removed."""
    cluster.install_crd(manifests.crd("Serving", "operator.example.com"))
    routes = cluster.install_crd(manifests.crd("Route", "networking.example.com"))
    cluster.api.create(manifests.namespace("serving"))
    stuck = manifests.manifest("operator.example.com/v1", "Serving", "main", "serving", finalizers=[STUCK_FINALIZER])
    cluster.api.create(stuck)
    token = cluster.service_account("serving-operator", [_read_rule("networking.example.com", "routes")])
    operator = cluster.client(token, user_agent="serving-operator/v1.0.0 (linux/amd64) kubernetes/unknown")
    path = "/apis/networking.example.com/v1/routes"

    def list_and_watch() -> bool:
        version = operator.request(f"{path}?limit=500&resourceVersion=0")["metadata"]["resourceVersion"]
        operator.raw(f"{path}?allowWatchBookmarks=true&resourceVersion={version}&timeoutSeconds=1&watch=true")
        return True

    wait_for(list_and_watch, "the operator to sync once")
    cluster.api.delete(stuck)
    cluster.api.delete(routes)
    cluster.stack.enter_context(Repeater(list_and_watch, 1))
    return VanishedCrd(stuck, routes)


def slow_controller_manager(cluster: Cluster, delay: float = 2) -> Link:
    """Start the controller manager, and once it has renewed a few times, delay each of its requests.

    An exporter must be running already: it learns the usual cadence from those first renewals.
    """
    link = cluster.stack.enter_context(Link(cluster.apiserver.port))
    cluster.start_controller_manager(url=link.url)
    lease, renewals = manifests.lease("kube-controller-manager", "kube-system", {}), set()

    def renewed_enough() -> bool:
        renewals.add(cluster.api.get(lease)["spec"]["renewTime"])
        return len(renewals) > 5

    wait_for(renewed_enough, "the controller manager to renew its lease", timeout=120)
    link.delay = delay
    return link


def restarting_operator(cluster: Cluster, renewals_between_restarts: int = 4, pause: float = 1) -> Repeater:
    """The holder of the ConfigMap lock operators/db-operator-lock keeps dying, and comes back on the same host."""
    cluster.api.create(manifests.namespace("operators"))
    leader = Leader(cluster.api, "operators", "db-operator-lock", "ConfigMap")
    steps = itertools.cycle([leader.acquire, *[leader.renew] * renewals_between_restarts])
    return cluster.stack.enter_context(Repeater(lambda: next(steps)(), pause))


def orphaned_webhook(cluster: Cluster) -> None:
    """The namespace of the fail-closed pod webhook ORPHANED_WEBHOOK is deleted. Needs a controller manager."""
    mesh = cluster.api.create(manifests.namespace("mesh"))
    cluster.api.create(manifests.namespace("payments"))
    with Webhook(cluster, "mesh", "injector") as webhook:
        cluster.api.create(
            manifests.webhook_configuration(
                "mesh-injector",
                ORPHANED_WEBHOOK,
                webhook.client_config,
                manifests.rule("pods"),
                "Mutating",
                namespaceSelector=manifests.in_namespace("payments"),
            )
        )
    # A delayed controller manager would take minutes to get to the Service.
    cluster.api.delete(webhook.service)
    cluster.api.delete(mesh)


def deploy_behind_orphaned_webhook(cluster: Cluster) -> Json:
    return cluster.api.create(manifests.deployment("ledger", "payments"))
