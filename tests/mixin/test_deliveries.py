"""Many incidents at once, through the real exporter, Prometheus and Alertmanager: each is one notification.

One control plane is scraped as two clusters, so their incidents have the same names. East has two replicas.
"""

import itertools
import json
from contextlib import ExitStack

import pytest

from kube_vitals.engine.findings import AlertSubject
from lab import manifests, node_status
from lab.background import Repeater
from lab.exporter import Exporter
from lab.incidents import founding, loading
from lab.incidents.controllers import Operator, forbidden_then_timed_out, rule
from lab.leader import Leader
from lab.monitoring import SHORT_THRESHOLDS, SHORT_WINDOWS, Monitoring
from lab.node import Node
from lab.pki import Authority
from lab.waiting import holds, wait_for
from lab.webhook import Webhook

CLUSTERS = ("east", "west")
# Long enough for a mute to reach Alertmanager on a busy machine.
ROUTES = {"criticalGroupWait": "12s", "groupWait": "12s", "groupInterval": "2s"}
SETTINGS = SHORT_WINDOWS | {"restartGrace": "30s", "alertmanager": ROUTES}
# By a name that only this incident's alerts hold: the alert that speaks, and what it must say.
INCIDENTS = {
    loading.NAMESPACE: ("ControllerDown", "is killed for memory"),
    founding.FLAKY_WEBHOOK: ("WebhookErrorsIntermittent", "not counting denials"),
    "crdless": ("FinalizerStuck", "crdless.example.com/cleanup"),
    "restarting": ("ControllerDown", "loses its leader lock"),
    "mesh.example.com": ("WebhookBlocking", "cannot be called"),
    "refused": ("ControllerForbidden", "may not list clusterroles.rbac.authorization.k8s.io"),
    "parked": ("FinalizerStuck", "Deployment parked/parked is scaled to zero"),
    "hungry": (
        "ControllerDown",
        "Holds up: widgets.hungry.example.com doomed in deletion; 4 leader locks; 3 webhooks.",
    ),
    "changing": ("ControllerDown", "is killed for memory"),
}
# The alerts of those incidents that begin last, and so must have been muted.
EFFECTS = (
    'alertname="KubeVitalsWebhookUnavailable", webhook="hook0.hungry.example.com"',
    'alertname="KubeVitalsLeaseExpired", namespace="hungry"',
    'alertname="KubeVitalsFinalizerStuck", namespace="hungry"',
    'alertname="KubeVitalsLeaseExpired", namespace="changing"',
    'alertname="KubeVitalsLeaderFlapping", namespace="restarting"',
    'alertname="KubeVitalsWebhookBlocking", webhook="second.mesh.example.com"',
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


def told(monitoring, name, cluster):
    """The notifications of one incident: the alert's name, and its description."""
    return [
        (sent.name.removeprefix("KubeVitals"), alert["annotations"]["description"])
        for sent in monitoring.notifications
        for alert in sent.alerts
        if alert["status"] == "firing" and alert["labels"]["cluster"] == cluster and name in json.dumps(alert["labels"])
    ]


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
    with Monitoring({"east": [steady.url, restarted.url], "west": [steady.url]}, SETTINGS) as running:
        stage_the_harmless(cluster, node)
        stage_the_founding(cluster, node)
        changing = stage_the_controllers(cluster, node)
        wait_for(lambda: all(told(running, "changing", each) for each in CLUSTERS), "the first notification", 120)
        changing.crash_loop(node_status.exited(), restarts=7)
        restarted.kill()
        restarted.start()

        def everything_fires():
            sent = all(told(running, name, each) for name in INCIDENTS for each in CLUSTERS)
            return sent and all(
                len(running.query(f'ALERTS{{alertstate="firing", {effect}}}')) >= 2 for effect in EFFECTS
            )

        try:
            wait_for(everything_fires, "every incident and effect to fire", 150, interval=2)
        except TimeoutError:
            pytest.fail(f"only these: {[labels for labels, _ in running.query('ALERTS')]}")
        holds(lambda: running.alertmanager.running, "Alertmanager to run for one more group_wait", 15)
        yield running


@pytest.mark.parametrize("name", INCIDENTS)
def test_an_incident_is_one_notification_in_each_cluster_and_says_why(monitoring, name):
    alert, words = INCIDENTS[name]
    for cluster in CLUSTERS:
        sent = told(monitoring, name, cluster)
        assert [each for each, _ in sent] == [alert], sent
        # What is held up grows after the notification.
        (latest,) = (
            each["annotations"]["description"]
            for each in monitoring.alertmanager.alerts()
            if each["status"]["state"] == "active"
            and each["labels"]["cluster"] == cluster
            and name in json.dumps(each["labels"])
        )
        assert words in (latest if "Holds up" in words else sent[0][1])


def test_a_cause_that_changes_shows_in_the_same_alert(monitoring):
    (alert,) = (
        each
        for each in monitoring.alertmanager.alerts()
        if {"alertname": "KubeVitalsControllerDown", "workload": "changing", "cluster": "east"}.items()
        <= each["labels"].items()
    )
    assert "Deployment changing/changing keeps crashing." in alert["annotations"]["description"]


def test_leftovers_a_rollout_and_a_short_lived_ca_send_nothing(monitoring):
    sent = [json.dumps(alert["labels"]) for each in monitoring.notifications for alert in each.alerts]
    assert [labels for labels in sent if not any(name in labels for name in INCIDENTS)] == []
    assert len(monitoring.notifications) == len(INCIDENTS) * len(CLUSTERS)


def test_every_rule_evaluates_and_every_description_expands(monitoring):
    rules = [rule for group in monitoring.api("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    assert "error expanding template" not in json.dumps(rules)


def test_each_firing_alert_has_its_finding_and_each_finding_its_alert(monitoring, replicas):
    def subject(labels):
        return tuple(labels.get(label, "") for label in AlertSubject._fields)

    def agree():
        exporter = replicas[0]
        incident_of = {
            subject(labels): labels["incident"] for labels, _ in exporter.scrape().series("alert_subject_position")
        }
        found = {(each["incident"], each["alert"]) for each in exporter.report()["findings"] if each["alert"]}
        alerts = monitoring.query('ALERTS{cluster="west", alertstate="firing", severity!="none"}')
        fired = {(incident_of.get(subject(labels)), labels["alertname"]) for labels, _ in alerts}
        # A webhook has one finding, but raises the lesser alert as well.
        lesser = {
            (name, "KubeVitalsWebhookUnavailable") for name, alert in found if alert == "KubeVitalsWebhookBlocking"
        }
        if fired - lesser != found:
            raise OSError(f"only fired: {fired - lesser - found}; only found: {found - fired}")
        return found

    assert len(wait_for(agree, "alerts and findings to agree", 60, interval=2)) >= len(INCIDENTS) + len(EFFECTS) - 1
