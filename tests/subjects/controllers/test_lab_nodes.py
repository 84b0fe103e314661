"""Real nodes and ordinary disturbance, on a real control plane. Most are staged before the exporter starts."""

import time
from functools import partial

import pytest

from lab import manifests, node_status, programs
from lab.api import object_path
from lab.exporter import Exporter
from lab.gateway import Gateway
from lab.incidents.controllers import Operator
from lab.leader import Leader
from lab.node import Node
from lab.node_status import exited, oom_killed
from lab.waiting import wait_for
from tests.subjects.controllers.test_lab_controllers import DEFAULT_RULES, METRICS, evidence
from tests.support import QUICK, check, findings, reading, refusal, wait_for_finding

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NOT_READY = "0/1 nodes are available: 1 node(s) had untolerated taint {node.kubernetes.io/not-ready: }."


@pytest.fixture(scope="module")
def node(cluster):
    controllers = "deployment,replicaset,statefulset,daemonset,serviceaccount"
    cluster.start_controller_manager("--leader-elect=false", "--kube-api-qps=200", controllers=controllers)
    with Node(cluster) as started:
        yield started


@pytest.fixture(scope="module")
def kubeconfig(cluster):
    return cluster.kubeconfig(cluster.service_account("vitals", [*DEFAULT_RULES, METRICS, reading("widgets")]))


def incident(report, name):
    """Its findings' kinds, the root first."""
    return [found["kind"] for found in report["findings"] if found["incident"] == name]


def unbound_pod(node, operator):
    def unbound():
        return [pod for pod in node.pods(operator.deployment) if not pod["spec"].get("nodeName")]

    return wait_for(unbound, "a new pod")[0]


def of_kind(operator, kind, name, **pod_spec):
    manifest = manifests.deployment(name, operator.namespace) | {"kind": kind}
    manifest["spec"]["template"]["spec"] |= pod_spec
    if kind == "DaemonSet":
        del manifest["spec"]["replicas"]
    return manifest


def test_a_lost_node_is_the_root_of_one_incident(cluster, node, kubeconfig, stack):
    doomed = stack.enter_context(Node(cluster, "doomed"))
    hooks = Operator(cluster, doomed, "stranded")
    hook_pod = hooks.run()
    hooks.serve_webhooks(1)
    members = cluster.api.create(of_kind(hooks, "StatefulSet", "members", serviceAccountName="stranded"))
    leader = doomed.set_running(doomed.pods(members)[0])
    Leader(cluster.api, "stranded", "members", duration=1).acquire("members-0")
    bystander = doomed.set_running(cluster.api.create(manifests.pod("bystander")))
    exporter = stack.enter_context(Exporter(kubeconfig, *QUICK)).wait_ready()
    doomed.lose()
    wait_for_finding(exporter, "node_lost", "doomed")

    for pod in (hook_pod, leader, bystander):
        cluster.api.delete(pod, gracePeriodSeconds=1)
    node.set_unschedulable(unbound_pod(node, hooks))
    wait_for_finding(exporter, "deletion_overdue", "bystander")
    for report in (exporter.report(), check(kubeconfig)[1]):
        assert [each["name"] for each in report["incidents"]] == ["nodes/doomed"]
        assert {"controller_not_running", "webhook_unavailable", "lease_expired"} < set(
            incident(report, "nodes/doomed")
        )
    assert exporter.scrape().value("alert_position", alert="ControllerDown", workload="members") is not None


def test_each_failure_is_named_at_first_sight(cluster, node, kubeconfig):
    create = partial(Operator, cluster, node)
    probed = create("probed")
    pod, began = probed.pod, time.time() - 1800
    for kill in range(14):
        node.record_probe_kill(pod, began + 60 * kill)
    lost = "leader election lost"
    node.set_crash_looping(pod, exited(1, after=40, message=lost), restarts=14)

    evicted = create("evicted")
    pod = evicted.run()
    for _ in range(3):
        node.set_evicted(pod)
        pod = node.set_running(unbound_pod(node, evicted))

    create("unstartable").crash_loop(node_status.start_error('exec: "/manager": no such file'))
    unmounted = create("unmounted")
    node.set_unmountable(unmounted.pod, "webhook-cert")
    sidecar = create("sidecar", initContainers=[{"name": "proxy", "image": "proxy", "restartPolicy": "Always"}])
    node.set_init_container(sidecar.pod, partial(node_status.backing_off, last=exited(0, after=2), restarts=5))
    rebooted = create("rebooted", initContainers=[{"name": "setup", "image": "setup"}])
    again = partial(node_status.running, since=time.time(), ready=False, restarts=3, last=exited(0, after=2, ago=60))
    node.set_init_container(rebooted.pod, again)
    fresh = create("fresh")
    node.set_waiting(fresh.pod, "ContainerCreating")
    fresh.serve_webhooks(2)

    _, report = check(kubeconfig)
    summaries = {found["object"]["namespace"]: found["summary"] for found in report["findings"]}
    assert summaries["probed"].endswith("is killed by its probe")
    assert summaries["evicted"].endswith("keeps being evicted, because its node runs low on memory")
    assert "StartError" in summaries["unstartable"]
    assert summaries["unmounted"].endswith("mounts the Secret webhook-cert, which does not exist")
    if programs.KUBERNETES_MINOR >= 29:  # older ones have no sidecars
        assert summaries["sidecar"].endswith("a sidecar, proxy, that keeps exiting with code 0")
    assert not [each for each in report["incidents"] if "fresh" in each["name"] or "rebooted" in each["name"]]
    assert any("fresh/fresh was just installed" in note for note in report["notes"])


def test_a_drain_that_moves_the_exporter_too_keeps_the_incident(cluster, node, kubeconfig):
    drained = Operator(cluster, node, "drained")
    drained.install_type()
    pod = drained.crash_loop(exited())
    drained.stuck_widget()
    name = "deployments/drained/drained"
    assert incident(check(kubeconfig)[1], name) == ["controller_crashing", "finalizer_stuck"]
    node.remove(pod)
    drained.run_successor(pod)
    assert incident(check(kubeconfig)[1], name) == ["controller_crashing", "finalizer_stuck"]


def test_a_silent_pod_watch_does_not_end_a_loop(cluster, node, kubeconfig, stack):
    looping = Operator(cluster, node, "unwatched")
    gateway = stack.enter_context(Gateway(cluster))
    exporter = stack.enter_context(Exporter(cluster.kubeconfig(url=gateway.url), *QUICK)).wait_ready()
    pod = node.set_running(looping.pod, restarts=6, last=exited(after=1, ago=10))
    wait_for_finding(exporter, "controller_crashing", "unwatched")
    gateway.silenced_path = "/api/v1/pods"
    node.set_crash_looping(pod, exited(after=2), restarts=7)

    def read_again():
        (found,) = findings(exporter.report(), "controller_crashing", "unwatched")
        return "7 restarts" in evidence(found)

    wait_for(read_again, "the pod to be read again", 40)


@pytest.mark.parametrize("through", ["binding", "network"])
def test_a_deadlock_says_so_and_has_its_victims(cluster, node, kubeconfig, temporary, through):
    hooks, name = Operator(cluster, node, f"dead{through}"), f"hook.{through}.example.com"
    pod, api = hooks.pod, cluster.api
    victim = api.create(manifests.deployment("victim", hooks.namespace))
    victim_pod = node.pods(victim)[0]
    api.create(manifests.service("webhook", hooks.namespace, selector={"app": hooks.name}))
    target = manifests.service_client_config(hooks.namespace, "webhook", ca=cluster.ca.pem)
    rule, scope = manifests.rule("pods/binding" if through == "binding" else "pods"), manifests.in_namespace(hooks.name)
    temporary(manifests.webhook_configuration(hooks.name, name, target, rule, namespaceSelector=scope))
    if through == "binding":
        node.set_not_bound(victim_pod, name)
        node.set_not_bound(pod, name)
    else:
        wait_for(lambda: refusal(cluster, manifests.pod("trial", hooks.namespace)), "the webhook to be in force")
        node.set_unschedulable(pod, NOT_READY)
        plugin = {"hostNetwork": True, "volumes": [{"name": "bin", "hostPath": {"path": "/opt/cni/bin"}}]}
        api.create(of_kind(hooks, "DaemonSet", "plugin", tolerations=[{"operator": "Exists"}], **plugin))
        events = f"/api/v1/namespaces/{hooks.namespace}/events?fieldSelector=reason=FailedCreate"
        wait_for(lambda: api.request(events)["items"], "the refusal of the plug-in's pods")
    _, report = check(kubeconfig, "--duration=3s")
    (root,) = findings(report, "controller_not_running", hooks.name)
    assert "is in a deadlock that will not heal by itself" in root["summary"]
    assert ("scheduling" if through == "binding" else "network plug-in, DaemonSet deadnetwork/plugin") in root[
        "summary"
    ]
    assert incident(report, root["incident"])[:3] == ["controller_not_running", "webhook_blocking", "workload_blocked"]


def test_a_workload_of_another_kind_is_a_controller_if_it_holds_a_lock(cluster, node, kubeconfig):
    api, space = cluster.api, "progressive"
    api.create(manifests.namespace(space))
    cluster.install_crd(manifests.crd("Rollout", "delivery.example.com"))

    def owned_by_a_rollout(name):
        rollout = api.create(manifests.manifest("delivery.example.com/v1", "Rollout", name, space))
        owner = {"apiVersion": rollout["apiVersion"], "kind": "Rollout", "name": name, "controller": True}
        replica_set = manifests.deployment(name, space) | {"kind": "ReplicaSet"}
        replica_set["metadata"] |= {
            "name": f"{name}-5d8b4d56d9",
            "ownerReferences": [owner | {"uid": rollout["metadata"]["uid"]}],
        }
        return node.set_crash_looping(node.pods(api.create(replica_set))[0], oom_killed(), restarts=6)

    Leader(api, space, "a1b2.example.com", duration=1).acquire(owned_by_a_rollout("leader")["metadata"]["name"])
    Leader(api, space, "c3d4.example.com", duration=1).acquire("successor-5d8b4d56d9-zzzzz")
    for name in ("successor", "shop"):
        owned_by_a_rollout(name)
    _, report = check(kubeconfig, "--duration=4s")
    for name in ("leader", "successor"):
        kinds = incident(report, f"rollouts.delivery.example.com/{space}/{name}")
        assert kinds == ["controller_oom_killed", "lease_expired"]
    assert findings(report, "controller_oom_killed", "leader")[0]["controller"]["kind"] == "Rollout"
    assert not findings(report, "controller_oom_killed", "shop")


def test_a_large_daemon_set_is_judged_by_more_than_its_first_pods(cluster, node, kubeconfig):
    agents, api = Operator(cluster, node, "agents"), cluster.api
    manifest = of_kind(agents, "DaemonSet", "agent", serviceAccountName="agents", nodeSelector={"pool": "agents"})
    manifest["spec"]["template"]["spec"]["tolerations"] = [{"operator": "Exists"}]
    for number in range(60):
        api.create(manifests.manifest("v1", "Node", f"agents-{number}", labels={"pool": "agents"}))
    pods = sorted(node.pods(api.create(manifest), 60), key=lambda pod: pod["metadata"]["name"])
    for pod in pods:
        (name,) = pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchFields"][0]["values"]
        binding = manifests.manifest("v1", "Binding", pod["metadata"]["name"]) | {"target": {"name": name}}
        api.request(f"{object_path(pod)}/binding", "POST", binding)
    for pod in pods[:50]:
        node.set_running(pod)
    for pod in pods[50:]:
        node.set_crash_looping(pod, oom_killed(), restarts=9)
    wait_for(lambda: api.get(manifest)["status"]["numberReady"] == 50, "its status")
    (found,) = findings(check(kubeconfig)[1], "controller_oom_killed", "agent")
    assert "10 of its 60 pods are not Ready" in evidence(found)
