"""Many incidents at once, through the real exporter, Prometheus and Alertmanager: each is one alert.

One control plane is scraped as two clusters, so their incidents have the same names. East has two exporters.
Two replicas of Prometheus send to an Alertmanager that holds none of our files.
"""

import itertools
import json
from contextlib import ExitStack

import pytest

from lab import manifests, node_status
from lab.api import fetch
from lab.background import Repeater
from lab.exporter import Exporter
from lab.incidents import founding, loading
from lab.incidents.controllers import Operator, forbidden_then_timed_out, rule
from lab.leader import Leader
from lab.monitoring import SHORT_THRESHOLDS, SHORT_WINDOWS, Monitoring
from lab.node import Node
from lab.pki import Authority
from lab.waiting import wait_for
from lab.webhook import Webhook

CLUSTERS = ("east", "west")
SETTINGS = SHORT_WINDOWS | {"restartGrace": "30s"}
# By a name that only this incident's alerts hold: the alert that fires, and what it must say.
INCIDENTS = {
    loading.NAMESPACE: ("ControllerDown", "is killed for memory"),
    founding.FLAKY_WEBHOOK: ("WebhookErrorsIntermittent", founding.FLAKY_WEBHOOK),
    "crdless": ("FinalizerStuck", "crdless.example.com/cleanup"),
    "restarting": ("ControllerDown", "leader lock"),
    "mesh.example.com": ("WebhookBlocking", "its Service mesh/injector does not exist"),
    "refused": ("ControllerForbidden", "may not list clusterroles.rbac.authorization.k8s.io"),
    "parked": ("FinalizerStuck", "Deployment parked/parked is scaled to zero"),
    "hungry": (
        "ControllerDown",
        "Holds up: 3 webhooks; 4 leader locks; widgets.hungry.example.com doomed in deletion.",
    ),
    "changing": ("ControllerDown", "keeps crashing"),
}
# The alerts of those incidents that begin last, and so must have been held back.
EFFECTS = (
    'alert="WebhookUnavailable", webhook="hook0.hungry.example.com"',
    'alert="LeaseExpired", namespace="hungry"',
    'alert="FinalizerStuck", namespace="hungry"',
    'alert="LeaseExpired", namespace="changing"',
    'alert="LeaderFlapping", namespace="restarting"',
    'alert="WebhookBlocking", webhook="second.mesh.example.com"',
)


def stage_the_harmless(cluster, node):
    webhook = cluster.stack.enter_context(Webhook(cluster, "default", "weekly"))
    target = manifests.service_client_config("default", "weekly", webhook.port, Authority("weekly", days=6).pem)
    cluster.api.create(
        manifests.webhook_configuration("weekly", "weekly.example.com", target, manifests.rule("nothing"))
    )
    rolled = Operator(cluster, node, "rolled")
    old = rolled.run()
    (leader,) = rolled.take_buckets(1)
    cluster.api.patch(rolled.deployment, {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})
    successor = rolled.run_successor(old)
    wait_for(lambda: cluster.api.get(old)["metadata"].get("deletionTimestamp"), "the old pod to be deleted")
    node.remove(old)
    leader.release()
    leader.acquire(successor["metadata"]["name"])


def stage_the_founding(cluster, node):
    loading.killed_while_loading_secrets(cluster)
    founding.flaky_webhook(cluster)

    crdless = Operator(cluster, node, "crdless", rule("crdless.example.com", "routes"))
    crdless.install_type()
    crdless.run()
    cluster.api.delete(crdless.install_type("Route"))
    crdless.stuck_widget()

    restarting = Operator(cluster, node, "restarting")
    host = restarting.pod["metadata"]["name"]
    restarting.crash_loop(node_status.exited(message="leader election lost"))
    leader = Leader(cluster.api, "restarting", "restarting-lock", "ConfigMap")
    steps = itertools.cycle([lambda: leader.acquire(host), *[leader.renew] * 6])
    cluster.stack.enter_context(Repeater(lambda: next(steps)(), 1))

    founding.orphaned_webhook(cluster)
    gone = manifests.service_client_config("mesh", "injector")
    guarded = {"namespaceSelector": manifests.in_namespace("orders")}
    cluster.api.create(manifests.namespace("orders"))
    cluster.api.create(
        manifests.webhook_configuration("mesh", "second.mesh.example.com", gone, manifests.rule("pods"), **guarded)
    )
    founding.deploy_behind_orphaned_webhook(cluster)
    cluster.api.create(manifests.deployment("basket", "orders"))


def stage_the_controllers(cluster, node):
    refused = Operator(cluster, node, "refused")
    leaders = refused.take_buckets(9)
    refused.crash_loop(node_status.exited(message=forbidden_then_timed_out("system:serviceaccount:refused:refused")))
    for leader in leaders:
        leader.release()

    parked = Operator(cluster, node, "parked")
    parked.install_type()
    pod = parked.run()
    parked.scale(0)
    wait_for(lambda: cluster.api.get(pod)["metadata"].get("deletionTimestamp"), "the parked pod to be deleted")
    node.remove(pod)
    parked.stuck_widget()

    hungry = Operator(cluster, node, "hungry")
    hungry.install_type()
    hungry.crash_loop(node_status.oom_killed())
    hungry.take_buckets(4, duration=3)
    hungry.serve_webhooks(3)
    hungry.stuck_widget()

    changing = Operator(cluster, node, "changing")
    changing.crash_loop(node_status.oom_killed())
    changing.take_buckets(1, duration=3)
    return changing


def of_incident(alerts, name, cluster):
    return [each for each in alerts if each["labels"]["cluster"] == cluster and name in json.dumps(each["labels"])]


def told(monitoring, name, cluster):
    return of_incident((alert for sent in monitoring.notifications for alert in sent.alerts), name, cluster)


def firing_in(prometheus):
    alerts = json.loads(fetch(f"{prometheus.url}/api/v1/alerts"))["data"]["alerts"]
    return [each for each in alerts if each["state"] == "firing"]


@pytest.fixture(scope="module")
def replicas(cluster):
    leftover = Leader(cluster.api, "default", "uninstalled")
    leftover.acquire()
    leftover.abandon(30 * 86400)
    flags = ("--apiserver-metrics.interval=3s", "--stuck-after=5s", *SHORT_THRESHOLDS)
    with ExitStack() as running:
        started = [running.enter_context(Exporter(cluster.admin_kubeconfig, *flags)) for _ in range(2)]
        yield [exporter.wait_ready() for exporter in started]


@pytest.fixture(scope="module")
def monitoring(cluster, replicas):
    steady, restarted = replicas
    cluster.start_controller_manager("--leader-elect=false")
    node = cluster.stack.enter_context(Node(cluster))
    with Monitoring({"east": [steady.url, restarted.url], "west": [steady.url]}, SETTINGS, replicas=2) as running:
        stage_the_harmless(cluster, node)
        stage_the_founding(cluster, node)
        changing = stage_the_controllers(cluster, node)
        wait_for(lambda: all(told(running, "changing", each) for each in CLUSTERS), "the first notification", 120)
        changing.crash_loop(node_status.exited(), restarts=7)
        restarted.kill()
        restarted.start()

        def everything_is_due():
            sent = all(told(running, name, each) for name in INCIDENTS for each in CLUSTERS)
            # For longer than any of their waits.
            lasting = (running.query(f"subject:kubevitals_alert:position{{{each}}} offset 50s") for each in EFFECTS)
            return sent and all(len(found) >= len(CLUSTERS) for found in lasting)

        try:
            wait_for(everything_is_due, "every incident to be sent, and its effects to fall due", 150, interval=2)
        except TimeoutError:
            pytest.fail(
                f"only these: {[labels for labels, _ in running.query('ALERTS or subject:kubevitals_alert:position')]}"
            )
        yield running


@pytest.mark.parametrize("cluster_name", CLUSTERS)
@pytest.mark.parametrize("name", INCIDENTS)
def test_each_prometheus_fires_one_alert_for_an_incident_and_says_why(monitoring, name, cluster_name):
    alert, words = INCIDENTS[name]
    firing = []
    for prometheus in monitoring.replicas:
        (fired,) = of_incident(firing_in(prometheus), name, cluster_name)
        assert fired["labels"]["alertname"] == "KubeVitals" + alert
        assert words in fired["annotations"]["description"]
        firing.append(fired["labels"])
    delivered = told(monitoring, name, cluster_name)
    assert [each for each in delivered if each["status"] != "firing" or each["labels"] not in firing] == []


def test_a_cause_that_changes_shows_in_the_same_alert(monitoring):
    first = told(monitoring, "changing", "east")[0]
    (latest,) = of_incident(monitoring.alertmanager.alerts(), "changing", "east")
    assert first["fingerprint"] == latest["fingerprint"]
    assert "is killed for memory" in first["annotations"]["summary"]
    assert latest["annotations"]["summary"] == "Deployment changing/changing keeps crashing"


def test_leftovers_a_rollout_and_a_short_lived_ca_send_nothing(monitoring):
    sent = [json.dumps(alert["labels"]) for each in monitoring.notifications for alert in each.alerts]
    assert [labels for labels in sent if not any(name in labels for name in INCIDENTS)] == []


def test_every_rule_evaluates_and_every_description_expands(monitoring):
    rules = [rule for group in monitoring.api("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    assert "error expanding template" not in json.dumps(rules)


def test_the_alerts_say_what_the_roots_of_the_incidents_say(monitoring, replicas):
    def agree():
        roots = {each["summary"]: each["next_step"] for each in replicas[0].report()["findings"] if not each["causes"]}
        said = [each["annotations"] for each in firing_in(monitoring.prometheus) if each["labels"]["cluster"] == "west"]
        for words in said:
            summary, description = words["summary"], words["description"]
            if not (description.startswith(summary) and description.endswith(f"\nNext: {roots.get(summary)}")):
                raise OSError(f"{description!r} is none of {roots}")
        return said

    assert len(wait_for(agree, "alerts and findings to agree", 30, interval=2)) == len(INCIDENTS)
