"""alerts/alertmanager.yaml in a real Alertmanager, given the alerts that the rules raise."""

import json
import subprocess

import pytest
import yaml

from lab import mixin, programs
from lab.monitoring import Alertmanager, Receiver
from lab.waiting import holds, wait_for
from tests.mixin.cases import of_informer, of_lease, of_type, of_webhook, of_workload
from tests.mixin.promtool import INPUTS, alert, alerts_in, shipped_rules

CONFIG = mixin.ROOT / "alerts/alertmanager.yaml"
HOOK, CONVERSION = of_webhook("w.io"), of_webhook("gadgets.lab.io", "conversion")
BLOCKING = alert("WebhookBlocking", "critical", **HOOK)
UNHELD = alert("RequiredLeaseUnheld", "critical", **of_lease("a"))
NO_GROUP = alert("APIGroupUnavailable", group="lab.io", version="v1")
NAMESPACE = alert("NamespaceStuck", namespace="old")


def stuck(namespace, finalizer="x"):
    return alert("FinalizerStuck", **of_type("pods", namespace=namespace, finalizer=finalizer))


def not_syncing(*informer):
    return alert("InformerNotSyncing", **of_informer(*informer))


# A cause, the alerts that it must mute, and near misses that it must not.
INHIBITIONS = {
    "exporter down": (alert("Down"), [BLOCKING, NAMESPACE, alert("Blind", input="leases")], [{"alertname": "Theirs"}]),
    "API server unreachable": (
        alert("Blind", input="discovery"),
        [*(alert("Blind", input=name) for name in INPUTS[1:]), not_syncing("pods"), NO_GROUP],
        [UNHELD],
    ),
    "blind to leases": (alert("Blind", input="leases"), [alert("LeaseExpired", **of_lease("b"))], [UNHELD, NAMESPACE]),
    "blind to webhooks": (
        alert("Blind", input="webhooks"),
        [alert("WebhookUnavailable", **of_webhook("b"))],
        [BLOCKING],
    ),
    "blind to calls": (
        alert("Blind", input="apiserver_metrics"),
        [alert("WebhookBypassed", **of_webhook("b"))],
        [BLOCKING],
    ),
    "blind to finalizers": (alert("Blind", input="finalizers"), [stuck("a"), NAMESPACE], [not_syncing("pods")]),
    "blind to audit": (alert("Blind", input="audit"), [not_syncing("pods", "theirs")], [not_syncing("pods")]),
    "blocking webhook": (
        BLOCKING,
        [alert(f"Webhook{name}", **HOOK) for name in ("Unavailable", "Bypassed", "ErrorsIntermittent", "CAExpiring")],
        [
            alert("WebhookUnavailable", **of_webhook("other.io")),
            alert("WebhookBypassed", **of_webhook("w.io", "mutating")),
        ],
    ),
    "unavailable webhook": (
        alert("WebhookUnavailable", **HOOK),
        [alert("WebhookBypassed", **HOOK)],
        [not_syncing("pods")],
    ),
    "bypassed webhook": (alert("WebhookBypassed", **HOOK), [alert("WebhookErrorsIntermittent", **HOOK)], []),
    "dead conversion webhook": (
        alert("WebhookUnavailable", **CONVERSION),
        [not_syncing("gadgets.lab.io"), not_syncing("gadgets.lab.io", "theirs")],
        [not_syncing("widgets.lab.io")],
    ),
    "dead controller": (
        alert("ControllerDown", **of_workload("a")),
        [alert("ControllerMemoryTight", **of_workload("a"))],
        [alert("ControllerMemoryTight", **of_workload("b"))],
    ),
    "lost lease": (UNHELD, [alert("LeaseRenewSlow", **of_lease("a"))], [alert("LeaderFlapping", **of_lease("b"))]),
    "unavailable group": (NO_GROUP, [NAMESPACE, not_syncing("widgets.lab.io")], [not_syncing("pods"), stuck("a")]),
    "stuck finalizer": (
        stuck("old"),
        [NAMESPACE, stuck("old", "foregroundDeletion")],
        [alert("NamespaceStuck", namespace="other"), stuck("old", "y")],
    ),
    "informer that does not sync": (
        not_syncing("pods", "a"),
        [alert("InformerSyncSlow", **of_informer("pods", "a"))],
        [alert("InformerSyncSlow", **of_informer("pods", "b"))],
    ),
    "slow sync": (
        alert("InformerSyncSlow", **of_informer("secrets")),
        [alert("ResourceLarge", "info", **of_type("secrets"))],
        [alert("ResourceLarge", "info", **of_type("pods"))],
    ),
}


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as started:
        yield started


@pytest.fixture(scope="module")
def alertmanager(receiver, tmp_path_factory):
    config = yaml.safe_load(CONFIG.read_text())
    parent = config["route"]["routes"][0]
    for route in (parent, *parent["routes"]):
        route.update(group_wait="2s", group_interval="1s")
    with Alertmanager(config, receiver, tmp_path_factory.mktemp("alertmanager")) as started:
        yield started.wait_ready()


def present(labels, cluster):
    return {key: value for key, value in (labels | {"cluster": cluster}).items() if value}


def post(alertmanager, alerts):
    alertmanager.post([{"labels": labels} for labels in alerts])


def amtool(*arguments):
    return subprocess.run([programs.find("amtool"), *arguments], capture_output=True, text=True, check=True).stdout


def test_amtool_accepts_the_file():
    assert "SUCCESS" in amtool("check-config", CONFIG)


def test_each_alert_goes_to_the_receiver_of_its_severity():
    receivers = {"critical": "kube-vitals-page", "warning": "kube-vitals-ticket", "info": "kube-vitals-info"}
    receivers["none"] = "kube-vitals-null"
    for name, rule in alerts_in(shipped_rules()).items():
        routed = amtool("config", "routes", "test", f"--config.file={CONFIG}", f"alertname={name}")
        assert routed.strip() == receivers[rule["labels"]["severity"]], name


@pytest.mark.parametrize("case", INHIBITIONS)
def test_a_cause_mutes_its_effects_and_nothing_else_in_no_other_cluster(alertmanager, case):
    cause, effects, others = INHIBITIONS[case]
    # An absent cluster label is the same as an empty one, so one case runs without.
    cluster = "" if case == "stuck finalizer" else case
    muted = [present(labels, cluster) for labels in effects]
    audible = [present(labels, cluster) for labels in (cause, *others)]
    audible += [present(labels, f"{case} {number}") for number, labels in enumerate(effects)]
    post(alertmanager, muted + audible)

    def as_expected():
        states = {
            json.dumps(found["labels"], sort_keys=True): found["status"]["state"] for found in alertmanager.alerts()
        }
        found = [states.get(json.dumps(labels, sort_keys=True)) for labels in muted + audible]
        return found == ["suppressed"] * len(muted) + ["active"] * len(audible)

    wait_for(as_expected, "exactly the effects to be muted", timeout=20)


def test_one_cause_is_one_notification(alertmanager, receiver):
    buckets = [alert("LeaseExpired", **of_lease(f"controller.reconciler.{n:02}-of-10")) for n in range(10)]
    alerts = {
        "buckets": [*buckets, alert("LeaseExpired", **of_lease("unrelated", namespace="elsewhere"))],
        "buckets elsewhere": buckets,
        "dead operator": [stuck(namespace) for namespace in ("a", "b", "old")] + [NAMESPACE],
        "dead API": [NO_GROUP] + [alert("NamespaceStuck", namespace=name) for name in "abc"],
        "no API server": [alert("Blind", input=name) for name in INPUTS],
    }
    post(alertmanager, [present(labels, f"once: {name}") for name, some in alerts.items() for labels in some])
    expected = {
        "buckets": [1, 10],
        "buckets elsewhere": [10],
        "dead operator": [3],
        "dead API": [1],
        "no API server": [1],
    }

    def delivered():
        return {
            name: sorted(len(sent.alerts) for sent in receiver.notifications if sent.has(cluster=f"once: {name}"))
            for name in alerts
        }

    wait_for(lambda: all(len(sizes) >= len(expected[name]) for name, sizes in delivered().items()), "notifications")
    assert delivered() == expected
    holds(lambda: delivered() == expected, "nothing more is sent", 2)
