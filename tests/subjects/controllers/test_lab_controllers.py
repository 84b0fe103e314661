"""Controllers on a real control plane, seen with the default role. The real controller manager makes their pods."""

import itertools
import json
import re
import socket
from pathlib import Path

import pytest
import yaml

from lab import manifests, programs
from lab.cluster import FRESH_SIZES
from lab.exporter import Exporter, run
from lab.incidents.controllers import (
    RBAC,
    READ,
    Operator,
    binding,
    forbidden_then_timed_out,
    real_leader,
    refused_informer,
    rule,
)
from lab.leader import Leader
from lab.link import Link
from lab.node import Node
from lab.node_status import exited, oom_killed
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import QUICK, causes, check, findings, has_causes, reading, refusal, wait_for_finding

APISERVER_FLAGS = FRESH_SIZES
SECRET = "hunter2-do-not-keep"
DEFAULT_RULES = yaml.safe_load((Path(__file__).parents[3] / "deploy/chart/files/cluster-role-rules.yaml").read_text())
METRICS = {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}


@pytest.fixture(scope="module")
def node(cluster):
    cluster.start_controller_manager("--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=200")
    # A real program's host name is this machine's, as it would be on the host's network.
    with Node(cluster, socket.gethostname().lower(), backoff=0.5) as started:
        yield started


@pytest.fixture(scope="module")
def kubeconfig(cluster):
    """The default role, and the right to watch the operators' own types."""
    return cluster.kubeconfig(
        cluster.service_account("vitals", [*DEFAULT_RULES, METRICS, reading("widgets", "routes")])
    )


@pytest.fixture(scope="module")
def exporter(kubeconfig):
    with Exporter(kubeconfig, *QUICK, "--log.level=debug") as running:
        yield running.wait_ready()
        assert "Traceback" not in running.output()
        assert SECRET not in running.output()


@pytest.fixture
def operator(cluster, node, exporter):
    def create(name, *rules, **pod_spec):
        created = Operator(cluster, node, name, *rules, **pod_spec)
        created.run()
        exporter.expect("controller_state", 1, workload=name, state="running")
        return created

    return create


def evidence(finding):
    return "\n".join(finding["evidence"])


def of_incident(report, name):
    return [finding for finding in report["findings"] if finding["incident"] == f"deployments/{name}/{name}"]


def about(report, namespace):
    return [finding for finding in report["findings"] if namespace in json.dumps(finding["object"])]


def controllers(kubeconfig, *arguments):
    done = run("controllers", f"--kubeconfig={kubeconfig}", "--duration=1s", *arguments)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_memory_kills_name_the_largest_listable_type_as_a_suspect(cluster, exporter, operator):
    hungry = operator("hungry", rule("", "secrets serviceaccounts", READ))
    for number in range(300):
        cluster.api.create(manifests.secret(f"s{number}", "hungry", b"x" * 20_000))
    pod = hungry.crash_loop(oom_killed(after=3), restarts=52)["metadata"]["name"]
    found = wait_for_finding(exporter, "controller_oom_killed", "hungry", lambda f: "suspect is secrets" in evidence(f))
    assert found["summary"] == "Deployment hungry/hungry is killed for memory"
    assert all(part in evidence(found) for part in ("52 restarts", " 3s", "256 MiB", "not seen loading"))
    assert found["controller"] == {"namespace": "hungry", "kind": "Deployment", "name": "hungry", "likely": False}
    assert found["next_step"].startswith(f"kubectl describe pods/{pod} -n hungry")
    scrape = exporter.expect("controller_restarts_total", 52, workload="hungry", reason="oom_killed")
    assert scrape.value("controller_failure_info", reason="suspect", resource="secrets", failing_pod=pod) == 1
    assert scrape.value("controller_memory_limit_bytes", workload="hungry") == 256 * 2**20

    killed = hungry.pod
    cluster.api.delete(killed, gracePeriodSeconds=0)
    hungry.run_successor(killed)
    scrape = exporter.expect("controller_state", 1, workload="hungry", state="running")
    assert scrape.value("controller_restarts_total", workload="hungry") == 52


def test_last_words_name_the_forbidden_type_and_are_not_kept(kubeconfig, exporter, operator):
    message = f"token={SECRET}\n" + forbidden_then_timed_out("system:serviceaccount:denied:denied")
    operator("denied").crash_loop(exited(after=300, message=message))
    found = wait_for_finding(exporter, "controller_forbidden", "denied")
    assert found["summary"].endswith(f"may not list clusterroles.{RBAC}")
    assert "auth can-i list clusterroles" in found["next_step"]
    shown = controllers(kubeconfig, "denied/denied").stdout
    assert "forbidden" in shown
    assert SECRET not in json.dumps(exporter.report()) + exporter.scrape().text + shown


def test_a_real_program_that_lacks_a_right_is_killed_by_its_probe(cluster, node, exporter):
    silent = Operator(cluster, node, "silent")
    talking = silent.add_deployment("talking", {"terminationMessagePolicy": "FallbackToLogsOnError"})
    for deployment in (silent.deployment, talking):
        pod = node.pods(deployment)[0]
        with refused_informer(cluster, silent) as program:
            program.wait_until(lambda program=program: "is forbidden" in program.output())
            node.record_probe_kill(pod)
        node.set_crash_looping(pod, exited(137, log=program.output()), restarts=4)
    wait_for_finding(exporter, "controller_crashing", "silent", lambda found: "by its probe" in found["summary"])
    assert f"list clusterroles.{RBAC}" in wait_for_finding(exporter, "controller_forbidden", "talking")["summary"]


def test_logs_are_read_only_when_asked_and_allowed(cluster, node, kubeconfig, exporter, operator):
    log = f'{SECRET}\nno matches for kind "Route" in version "mesh.example.com/v1"\n'
    operator("quiet").crash_loop(exited(after=300, log=log))
    assert "5m" in evidence(wait_for_finding(exporter, "controller_crashing", "quiet"))
    assert not node.logs.requests

    _, report = check(cluster.admin_kubeconfig, "--controller.read-logs")
    assert "does not serve routes.mesh.example.com" in findings(report, "controller_crashing", "quiet")[0]["summary"]
    assert SECRET not in json.dumps(report)

    _, report = check(kubeconfig, "--controller.read-logs")
    assert findings(report, "controller_crashing", "quiet")[0]["summary"].endswith("keeps crashing")
    assert any("pods/log" in gap["detail"] for gap in report["not_covered"])
    assert report["inputs"]["controllers"]


def test_a_crash_loop_that_releases_its_buckets_is_one_incident(kubeconfig, exporter, operator):
    bucketed = operator("bucketed", rule("", "secrets", READ))
    leaders = bucketed.take_buckets(9)
    exporter.expect("controller_lock_info", 9, workload="bucketed")
    bucketed.set_rules(*bucketed.rules[:-1])
    for leader in leaders:
        leader.release()
    bucketed.crash_loop(exited(after=20))
    wait_for_finding(exporter, "controller_crashing", "bucketed", lambda f: "9 leader locks" in evidence(f))
    wait_for_finding(exporter, "controller_crashing", "bucketed", lambda f: "list/watch secrets" in evidence(f))
    for report in (exporter.report(), check(kubeconfig)[1]):
        assert about(report, "bucketed") == of_incident(report, "bucketed")
        assert [found["kind"] for found in about(report, "bucketed")] == ["controller_crashing", "lease_released"]


def test_new_work_with_no_status_is_a_stall_and_no_work_is_not(cluster, kubeconfig, exporter, operator):
    slow = operator("stalling")
    slow.install_type()
    old = slow.widget("old", answered=True)
    exporter.expect("informer_synced", 1, group=slow.group)
    assert not about(check(kubeconfig)[1], "stalling")

    new = slow.widget("new")
    assert "stalling/new was created" in evidence(wait_for_finding(exporter, "controller_stalled", "stalling"))
    assert findings(check(kubeconfig)[1], "controller_stalled", "stalling")
    slow.answer(new)
    exporter.expect("controller_state", 1, workload="stalling", state="running")

    # Before 1.25, only a new field moves the time in managedFields.
    cluster.api.patch(old, {"spec": {"size" if programs.KUBERNETES_MINOR >= 25 else "colour": 2}})
    assert "stalling/old was changed" in evidence(wait_for_finding(exporter, "controller_stalled", "stalling"))
    slow.answer(old)
    exporter.expect("controller_state", 1, workload="stalling", state="running")


def test_a_lifelong_lock_is_reported_only_once_its_pod_is_known_to_be_dead(cluster, node, exporter, operator):
    away = operator("unreachable")
    leader = away.pod
    away.take_lifelong_lock(leader)
    node.set_running(leader, ready=False)
    cluster.api.delete(leader)
    away.run_successor(leader)

    # It runs as an account with no rights, so only its lock reveals it.
    lifelong = Operator(cluster, node, "lifelong", serviceAccountName="default")
    _, dead = lifelong.evict_lifelong_leader()
    found = wait_for_finding(exporter, "lock_held_by_dead_pod", "lifelong-lock")
    assert found["advice"].startswith(f"Delete the pod {dead['metadata']['name']}")
    assert found["controller"]["name"] == "lifelong"
    assert not findings(exporter.report(), "lock_held_by_dead_pod", "unreachable-lock")
    node.remove(dead)
    exporter.expect("lock_held_by_dead_pod", None)


def test_a_parked_or_removed_controller_is_reported_only_as_a_cause(cluster, node, kubeconfig, exporter, operator):
    parked = operator("parked")
    parked.install_type()
    (leader,), pod = parked.take_buckets(1), parked.pod
    exporter.expect("controller_lock_info", 1, workload="parked")
    parked.scale(0)
    leader.release()
    wait_for(lambda: "deletionTimestamp" in cluster.api.get(pod)["metadata"], "the pod's deletion")
    node.remove(pod)
    exporter.expect("controller_state", 1, workload="parked", state="scaled_to_zero")
    assert not about(exporter.report(), "parked")

    parked.stuck_widget()
    stuck = wait_for_finding(exporter, "finalizer_stuck", "doomed", has_causes)
    assert [cause["kind"] for cause in stuck["causes"]] == ["controller_scaled_to_zero"]
    assert stuck["controller"] == {"namespace": "parked", "kind": "Deployment", "name": "parked", "likely": True}

    cluster.api.delete(parked.deployment)
    wait_for_finding(exporter, "controller_removed", "parked")
    for report in (exporter.report(), check(kubeconfig)[1]):
        assert [found["kind"] for found in about(report, "parked")] == ["controller_removed", "finalizer_stuck"]


def test_a_dead_webhook_pod_is_one_incident(kubeconfig, exporter, operator):
    admission = operator("admission")
    admission.take_buckets(4, duration=1)
    admission.crash_loop(oom_killed(after=5))
    admission.serve_webhooks(3)
    wait_for(lambda: len(of_incident(exporter.report(), "admission")) == 5, "three webhooks and the locks")
    wait_for_finding(exporter, "controller_oom_killed", "admission", lambda root: "4 leader locks" in evidence(root))
    for report in (exporter.report(), check(kubeconfig)[1]):
        root, *effects = about(report, "admission")
        assert root["kind"] == "controller_oom_killed"
        assert "4 leader locks; 3 webhooks" in evidence(root)
        assert [causes(effect) for effect in effects] == [["admission"]] * 4
        assert {effect["controller"]["name"] for effect in effects} == {"admission"}


def test_a_webhook_that_times_out_now_and_then_names_its_workload_and_the_restart_that_fits(
    cluster, node, exporter, operator
):
    flaky, name = operator("flaky"), "hook.flaky.example.com"
    node.set_running(flaky.pod, restarts=1, last=exited(ago=86400))
    trial, settings = manifests.config_map("trial", "flaky"), {"namespaceSelector": manifests.in_namespace("flaky")}
    with Webhook(cluster, "flaky", "hook") as webhook:
        cluster.api.patch(webhook.service, {"spec": {"selector": {"app": "flaky"}}})
        configuration = manifests.webhook_configuration(
            "flaky", name, webhook.client_config, manifests.rule("configmaps"), timeoutSeconds=1, **settings
        )
        cluster.api.create(configuration)
        wait_for(lambda: not refusal(cluster, trial) and webhook.answers, "the API server to call the webhook")
        exporter.expect("controller_webhook_info", 1, workload="flaky")

        script = itertools.chain(["hang"], ["deny"] * 5, itertools.cycle(["hang", "allow"]))
        webhook.answer = lambda _: next(script)
        assert all(refusal(cluster, trial) for _ in range(6))
        exporter.expect("webhook_denials_total", 5, webhook=name)
        assert not findings(exporter.report(), "webhook_errors", "flaky")

        assert [bool(refusal(cluster, trial)) for _ in range(6)] == [True, False] * 3
        found = wait_for_finding(exporter, "webhook_errors", "flaky")
        assert (found["severity"], found["controller"]["name"]) == ("warning", "flaky")
        assert "restarted" not in evidence(found)

        node.set_running(flaky.pod, restarts=2, last=oom_killed(after=86400))
        found = wait_for_finding(exporter, "webhook_errors", "flaky", lambda f: "restarted" in evidence(f))
        assert re.search(r"flaky/flaky restarted 1 time in that period, last \w+ ago, for memory", evidence(found))
        assert not findings(exporter.report(), "controller_oom_killed", "flaky")
        cluster.api.delete(configuration)


def test_a_webhook_whose_controller_is_gone_explains_the_controller_that_it_blocks(cluster, exporter, operator):
    mesh, blocked = operator("mesh"), operator("blocked")
    mesh.serve_webhooks(2, guarded_namespace="blocked")
    exporter.expect("controller_webhook_info", 2, workload="mesh")
    cluster.api.delete(mesh.deployment)
    cluster.api.delete(manifests.service("webhook", "mesh"))
    cluster.api.delete(blocked.pod, gracePeriodSeconds=0)
    members = manifests.deployment("members", "blocked") | {"kind": "StatefulSet"}
    members["spec"]["template"]["spec"]["serviceAccountName"] = "blocked"
    cluster.api.create(members)
    wait_for_finding(
        exporter, "controller_not_running", "members", lambda found: "a webhook refuses" in found["summary"]
    )
    wait_for_finding(exporter, "controller_not_running", "blocked", lambda f: f["incident"] == "deployments/mesh/mesh")
    wait_for(lambda: "workload_blocked" in {f["kind"] for f in of_incident(exporter.report(), "mesh")}, "its Event")
    assert of_incident(exporter.report(), "mesh")[0]["kind"] == "controller_removed"


def test_of_three_workloads_on_one_account_only_the_dead_one_is_named(node, exporter, operator):
    shared = operator("shared")
    second, third = (node.pods(shared.add_deployment(name))[0] for name in ("shared-second", "shared-third"))
    node.set_running(second)
    node.set_crash_looping(third, oom_killed(), restarts=6)
    exporter.expect("controller_state", 2, namespace="shared", state="running")
    wait_for_finding(exporter, "controller_oom_killed", "shared-third")
    assert len(about(exporter.report(), "shared")) == 1


def test_a_live_controller_is_named_with_its_rights_and_a_deleted_crd(cluster, exporter, operator):
    operator("wildcard", rule("*", "*"))
    serving = operator("serving", rule("serving.example.com", "routes", READ))
    serving.install_type()
    routes = serving.install_type("Route")
    exporter.expect("informer_synced", 2, group=serving.group)
    exporter.expect("controller_info", 1, workload="serving")
    serving.stuck_widget("orphan", "serving-cleanup")
    wait_for_finding(exporter, "finalizer_stuck", "orphan", lambda f: "roles allow the update" in evidence(f))
    cluster.api.delete(routes)
    stuck = wait_for_finding(exporter, "finalizer_stuck", "orphan", lambda f: "was deleted" in evidence(f))
    assert "the CRD routes.serving.example.com" in evidence(stuck)
    assert "Deployment serving/serving, which is running" in evidence(stuck)
    assert (stuck["controller"]["name"], stuck["causes"]) == ("serving", [])

    serving.set_rules(rule(serving.group, "widgets", READ), *serving.rules[1:])
    stuck = wait_for_finding(exporter, "finalizer_stuck", "orphan", has_causes)
    assert [cause["kind"] for cause in stuck["causes"]] == ["controller_forbidden"]
    assert not about(exporter.report(), "wildcard")


def test_controllers_are_found_by_each_sign_and_applications_are_not(cluster, node, kubeconfig, exporter):
    api, space = cluster.api, "signs"
    api.create(manifests.namespace(space))

    def deployment(name, namespace=space, **annotations):
        manifest = manifests.deployment(name, namespace)
        manifest["metadata"]["annotations"] = annotations
        manifest["spec"]["template"]["spec"]["serviceAccountName"] = name
        return api.create(manifest)

    def grant(account, role, subject=None):
        api.create(binding(account, role, subject or {"kind": "ServiceAccount", "name": account}, space))

    def role(name, **content):
        api.create(manifests.manifest(f"{RBAC}/v1", "ClusterRole", name, labels={"part-of": name[:4]}) | content)

    role("part-pods", rules=[rule("", "pods")])
    role("whole", aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"part-of": "part"}}]})
    role("scraper", rules=[rule("", "pods", READ), rule("authentication.k8s.io", "tokenreviews", ["create"])])
    for account, bound in (("aggregated", "whole"), ("ignored", "whole"), ("bare", "whole"), ("scraper", "scraper")):
        grant(account, bound)
    grant("everyone", "whole", {"kind": "Group", "apiGroup": RBAC, "name": "system:serviceaccounts"})
    deployment("aggregated")
    deployment("ignored", **{"kube-vitals/ignore": "true"})
    deployment("marked", "default", **{"kube-vitals/controller": "true"})
    api.create(manifests.pod("bare", space, {"serviceAccountName": "bare"}))
    for name in ("scraper", "shop"):
        node.set_crash_looping(node.pods(deployment(name))[0], oom_killed(), restarts=9)

    elsewhere = node.set_running(node.pods(deployment("certs"))[0])["metadata"]["name"]
    Leader(api, "kube-system", "certs-election", duration=3600).acquire(identity=f"{elsewhere}-external-controller")

    owner = {"apiVersion": "v1", "kind": "Node", "name": node.name, "controller": True}
    owner["uid"] = api.get(manifests.manifest("v1", "Node", node.name))["metadata"]["uid"]
    on_node = {"nodeName": node.name, "hostNetwork": True}
    for component in ("placer", "etcd"):
        node.set_running(
            api.create(manifests.pod(f"{component}-{node.name}", "kube-system", on_node, ownerReferences=[owner]))
        )
    Leader(api, "kube-system", "placer", duration=3600).acquire(node.name)
    Leader(api, "kube-system", "unseen", duration=3600).acquire("managed-master-1")

    node.set_crash_looping(node.pods(deployment("metrics"))[0], exited(), restarts=4)
    api.create(manifests.service("metrics", space, selector={"app": "metrics"}))
    aggregated_api = manifests.dead_api_service("signs.example.com")
    aggregated_api["spec"]["service"] = {"namespace": space, "name": "metrics"}
    api.create(aggregated_api)

    expected = {
        "aggregated": ["rights"],
        "bare": ["rights"],
        "certs": ["lock"],
        "marked": ["annotation"],
        "metrics": ["api_service"],
        f"placer-{node.name}": ["lock"],
    }
    spaces = (space, "default", "kube-system")

    def published():
        series = exporter.scrape().series("controller_info")
        return {labels["workload"] for labels, _ in series if labels["namespace"] in spaces}

    wait_for(lambda: published() == expected.keys(), f"the controllers {sorted(expected)}")
    listed = json.loads(controllers(kubeconfig, "-o", "json").stdout)["controllers"]
    assert {entry["name"]: entry["found_by"] for entry in listed if entry["namespace"] in spaces} == expected
    assert causes(wait_for_finding(exporter, "api_group_unavailable", "v1.signs.example.com", has_causes)) == [
        "metrics"
    ]
    api.delete(aggregated_api)

    table = controllers(kubeconfig).stdout
    assert re.search(r"signs +certs +Deployment +running +1/1 +0 +- +1 lock", table), table
    unknown = controllers(kubeconfig, "signs/shop")
    assert (unknown.returncode, "signs/shop is not among the controllers" in unknown.stderr) == (2, True)


def test_a_real_leader_that_slow_calls_end_is_one_incident_of_its_workload(cluster, exporter, operator):
    fallback = {"terminationMessagePolicy": "FallbackToLogsOnError"}
    leading = operator("leading", rule("", "nodes events"), container=fallback, hostNetwork=True)
    with Link(cluster.apiserver.port) as link, real_leader(cluster, leading, link.url) as leader:
        lease, renewals = manifests.lease("leading-leader", "leading", {}), set()
        wait_for(lambda: renewals.add(cluster.api.get(lease)["spec"]["renewTime"]) or len(renewals) > 7, "renewals")
        link.delay = 1
        wait_for_finding(exporter, "lease_slow", "leading-leader", lambda found: found["controller"])
        link.delay = 6
        wait_for(lambda: not leader.running, "the leader to give up")
    leading.crash_loop(exited(leader.popen.returncode, after=600, log=leader.output()), restarts=9)
    expired = wait_for_finding(exporter, "lease_expired", "leading-leader", has_causes)
    crash = wait_for_finding(exporter, "controller_crashing", "leading")
    assert "keeps losing its leader lock" in crash["summary"]
    assert (causes(crash), causes(expired)) == ([], ["leading"])
    report = exporter.report()
    assert about(report, "leading") == of_incident(report, "leading")


def test_forbidden_types_are_not_covered_and_no_blindness(cluster):
    rules = [reading("leases", "namespaces", "configmaps", "endpoints", "customresourcedefinitions"), METRICS]
    kubeconfig = cluster.kubeconfig(cluster.service_account("old-role", rules))
    status, report = check(kubeconfig, "--no-collector.webhooks", "--no-collector.leases")
    assert status in (0, 1)
    assert all(report["inputs"].values())
    assert {"what": "whether controllers run", "reason": "forbidden"}.items() <= next(
        gap for gap in report["not_covered"] if gap["what"] == "whether controllers run"
    ).items()
    assert not [finding for finding in report["findings"] if finding["kind"].startswith("controller_")]
    assert controllers(kubeconfig).returncode == 2


@pytest.mark.parametrize("flags", [("--namespaces=narrow",), ("--no-collector.informers", "--no-collector.finalizers")])
def test_it_works_with_fewer_watches(cluster, node, kubeconfig, flags):
    narrow = manifests.deployment("narrow", "narrow")
    if not cluster.api.exists(narrow):
        crashing = Operator(cluster, node, "narrow")
        crashing.take_buckets(1)
        crashing.crash_loop(exited())
    assert findings(check(kubeconfig, *flags)[1], "controller_crashing", "narrow")
