"""Publicly reported kinds of failure, staged on a lab cluster. What they start stops with the cluster."""

import itertools
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lab import manifests, node_status
from lab.api import Json, collection_path
from lab.background import Repeater
from lab.cluster import Cluster
from lab.incidents.controllers import Operator, rule
from lab.leader import Leader
from lab.link import Link
from lab.node import Node
from lab.waiting import wait_for
from lab.webhook import Answer, Webhook

LOCK_LOSER = "db-operator"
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


def operator_with_two_crds(cluster: Cluster, node: Node) -> Callable[[], None]:
    """Returns a function that removes one of them. The operator then leaves STUCK_FINALIZER on the other's object."""
    operator = Operator(cluster, node, "serving", rule("networking.example.com", "routes"))
    operator.install_type()
    routes = cluster.install_crd(manifests.crd("Route", "networking.example.com"))
    operator.run()

    def remove_crd() -> None:
        cluster.api.delete(routes)
        operator.stuck_widget("main", STUCK_FINALIZER)

    return remove_crd


def operator_losing_its_lock(cluster: Cluster, node: Node) -> None:
    """LOCK_LOSER's API calls turn slow. It loses its ConfigMap lock, exits, and takes the lock again, for ever."""
    operator = Operator(cluster, node, LOCK_LOSER)
    host, restarts = operator.pod["metadata"]["name"], itertools.count(6)
    link = cluster.stack.enter_context(Link(cluster.apiserver.port))
    leader = Leader(cluster.client(url=link.url), LOCK_LOSER, f"{LOCK_LOSER}-lock", "ConfigMap")

    def restart() -> None:
        link.delay = 0
        operator.crash_loop(node_status.exited(after=20, message="leader election lost"), next(restarts))
        leader.acquire(host)

    def renew_slowly() -> None:
        link.delay = 1.5
        leader.renew()

    steps = itertools.cycle([restart, *[leader.renew] * 7, *[renew_slowly] * 3])
    cluster.stack.enter_context(Repeater(lambda: next(steps)(), 1))


def orphaned_webhook(cluster: Cluster, before_deleting: Callable[[], None] = lambda: None) -> None:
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
    before_deleting()
    # The namespace controller would take some seconds to get to the Service.
    cluster.api.delete(webhook.service)
    cluster.api.delete(mesh)


def deploy_behind_orphaned_webhook(cluster: Cluster) -> Json:
    return cluster.api.create(manifests.deployment("ledger", "payments"))
