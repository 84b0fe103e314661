"""Webhooks whose harm shows only in the API server's own behaviour, judged by an exporter that starts afterwards."""

import json

from lab import exporter, manifests
from lab.cluster import Cluster
from lab.incidents.controllers import Operator
from lab.leader import Leader
from lab.node import Node
from lab.waiting import wait_for
from lab.webhook import Webhook


def hang_open(cluster, name, namespace):
    server = cluster.stack.enter_context(Webhook(cluster, "default", name))
    server.answer = lambda _: "hang"
    settings = {"failurePolicy": "Ignore", "timeoutSeconds": 20, "namespaceSelector": manifests.in_namespace(namespace)}
    hook = name, f"{name}.example.com", server.client_config, manifests.rule("pods"), "Mutating"
    cluster.api.create(manifests.webhook_configuration(*hook, **settings))


def delete_converter(cluster, node):
    operator = Operator(cluster, node, "converter")
    service = manifests.service("webhook", operator.namespace, selector={"app": operator.name})
    cluster.api.create(service)
    target = manifests.service_client_config(operator.namespace, "webhook", ca=cluster.ca.pem)
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": target, "conversionReviewVersions": ["v1"]}}
    cluster.install_crd(manifests.crd("Widget", operator.group, ["v1", "v2"], conversion=conversion))
    operator.widget("kept")
    pod = operator.run()
    Leader(cluster.api, operator.namespace, "leader", duration=1).acquire(pod["metadata"]["name"])
    cluster.api.delete(operator.deployment)
    wait_for(lambda: "deletionTimestamp" in cluster.api.get(pod)["metadata"], "its pod to be deleted")
    node.remove(pod)


def test_time_outs_that_add_up_and_a_deleted_converter_are_one_incident_each():
    with Cluster() as cluster, Node(cluster) as node:
        cluster.start_controller_manager()
        cluster.api.create(manifests.namespace("shop"))
        for name in ("first", "second"):
            hang_open(cluster, name, "shop")
        delete_converter(cluster, node)
        cluster.api.create(manifests.deployment("web", "shop"))
        events = "/api/v1/namespaces/shop/events?fieldSelector=reason=FailedCreate"
        wait_for(lambda: cluster.api.request(events)["items"], "a request to time out", timeout=120)

        check = exporter.run("check", f"--kubeconfig={cluster.admin_kubeconfig}", "--duration=8s", "-ojson")

    report = json.loads(check.stdout)
    kinds = {found["id"]: found["kind"] for found in report["findings"]}
    incidents = {one["root"]["kind"]: {kinds[id_] for id_ in one["findings"]} for one in report["incidents"]}
    assert len(report["incidents"]) == 2, check.stdout
    assert incidents["webhook_blocking"] == {"webhook_blocking", "workload_blocked"}
    assert incidents["controller_removed"] >= {"webhook_unavailable", "lease_expired"}
