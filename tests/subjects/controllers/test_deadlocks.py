"""Webhooks that block what they need in order to come back, each beside the case that looks most like it."""

import pytest

from kube_vitals.model.events import Event
from kube_vitals.subjects.controllers.watch.deadlocks import Deadlocks
from kube_vitals.subjects.webhooks.workloads import FailedCreate
from lab import manifests
from tests.operators import FakeOperator, read_once, signal_of
from tests.subjects.controllers.test_disturbance import incidents, pending, root
from tests.subjects.webhooks.test_webhooks import serve
from tests.world import decoded

NOT_READY = "0/3 nodes are available: 3 node(s) had untolerated taint {node.kubernetes.io/not-ready: }"
PLUG_IN = {"hostNetwork": True, "volumes": [{"name": "bin", "hostPath": {"path": "/opt/cni/bin"}}]}
LOG_SHIPPER = {"hostNetwork": True, "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}


def with_a_dead_webhook(world, namespace, **settings):
    target, name = manifests.service_client_config(namespace, "hook"), f"{namespace}.example.com"
    world.webhooks(manifests.webhook_configuration(namespace, name, target, manifests.rule("pods"), **settings))
    service = manifests.service("hook", namespace, selector={"app": "acme"})
    serve(world, service, manifests.endpoint_slice("hook", namespace, ready=False), namespace=namespace)
    world.webhook_signal.backends[namespace, "hook"].service.sync.syncs = 1
    return FakeOperator(world, f"{namespace}/acme")


def refusal_by(namespace):
    return f'failed calling webhook "{namespace}.example.com": no endpoints available'


def refused(operator, by):
    operator.scale(1, conditions=[{"type": "ReplicaFailure", "status": "True", "message": refusal_by(by)}])
    return operator.has()


def test_two_webhooks_that_block_each_others_pods_are_one_deadlock(world, clock):
    mesh, policy = with_a_dead_webhook(world, "mesh"), with_a_dead_webhook(world, "policy")
    refused(mesh, by="policy")
    refused(policy, by="mesh")
    clock.advance(200)
    assert len(incidents(world)) == 1
    found = root(world)
    other = {"mesh": "policy", "policy": "mesh"}[found["object"]["namespace"]]
    assert found["summary"].endswith(
        f"will not heal by itself: the webhook {other}.example.com blocks the creation of its pods, "
        f"and Deployment {other}/acme waits for it in turn"
    )
    assert "failurePolicy to Ignore" in found["advice"]


def test_a_webhook_that_waits_for_one_with_a_trouble_of_its_own_is_only_an_effect(world, clock):
    mesh, policy = with_a_dead_webhook(world, "mesh"), with_a_dead_webhook(world, "policy")
    refused(mesh, by="policy")
    policy.has(policy.pod(age=0, waiting="ImagePullBackOff"))
    clock.advance(200)
    assert [name for name, *_ in incidents(world)] == ["deployments/policy/acme"]
    assert not any("deadlock" in found["summary"] for found in world.report()["findings"])


@pytest.mark.parametrize(
    ("waits_for", "agent", "blocked_by", "summary"),
    [
        (NOT_READY, PLUG_IN, "mesh", "the network plug-in, DaemonSet kube-system/agent, and its pod needs a network"),
        (NOT_READY, LOG_SHIPPER, "mesh", "no node can take its pod"),
        (NOT_READY, PLUG_IN, "another", "no node can take its pod"),
        ("0/3 nodes are available: 3 Insufficient cpu", PLUG_IN, "mesh", "no node can take its pod"),
    ],
    ids=["deadlock", "another agent", "another webhook", "no room"],
)
def test_a_deadlock_through_the_network_needs_every_link(world, clock, waits_for, agent, blocked_by, summary):
    mesh = with_a_dead_webhook(world, "mesh")
    mesh.has(pending(mesh, waits_for))
    clock.advance(200)
    daemon_set = manifests.manifest("apps/v1", "DaemonSet", "agent", "kube-system")
    about = {"apiVersion": "apps/v1", "kind": "DaemonSet", "namespace": "kube-system", "name": "agent"}
    event = {"involvedObject": about, "message": refusal_by(blocked_by), "lastTimestamp": mesh.ago(5)}
    world.webhook_signal.workloads.events[""].items["kube-system", "e"] = FailedCreate.of(decoded(event, Event))
    signal_of(world).rejoin()
    read_once(world, Deadlocks, daemonsets=[daemon_set | {"spec": {"template": {"spec": agent}}}])
    (found,) = (found for found in world.report()["findings"] if found["kind"] == "controller_not_running")
    assert found["summary"].endswith(summary)
