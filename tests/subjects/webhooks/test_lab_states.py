"""Problems, risks and blocked workloads."""

import pytest

from lab import manifests
from lab.exporter import Exporter
from lab.incidents import founding
from lab.pki import Authority
from lab.process import free_port
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import QUICK, causes, findings, refusal, wait_for_finding


@pytest.fixture(scope="module")
def prober(cluster):
    with Exporter(cluster.admin_kubeconfig, *QUICK, "--webhook.probe-tls", "--resources.include=pods") as running:
        yield running.wait_ready()


@pytest.fixture
def configure(namespace, temporary):
    """Configures a webhook on the namespace's Secrets, and returns its labels."""

    def configure(client_config, suffix="", resource="secrets", **settings):
        name, settings = namespace + suffix, {"namespaceSelector": manifests.in_namespace(namespace)} | settings
        rule = manifests.rule(resource)
        temporary(manifests.webhook_configuration(name, f"{name}.example.com", client_config, rule, **settings))
        return {"configuration": name}

    return configure


def problems(exporter, labels):
    return exporter.expect("webhook_info", 1, **labels).active("webhook_problem", "reason", **labels)


def test_a_service_is_followed_from_missing_to_healthy(cluster, exporter, namespace, configure):
    labels = configure(manifests.service_client_config(namespace, "hook", 8443, cluster.ca.pem))
    exporter.expect("webhook_problem", 1, reason="service_missing", **labels)
    service = cluster.api.create(manifests.service("hook", namespace, 443))
    exporter.expect("webhook_problem", 1, reason="port_missing", **labels)
    cluster.api.patch(service, {"spec": {"ports": [{"name": "https", "port": 8443}]}})
    exporter.expect("webhook_problem", 1, reason="no_endpoints", **labels)
    endpoints = cluster.api.create(manifests.endpoint_slice("hook", namespace))
    exporter.expect("webhook_problem", None, **labels)
    cluster.api.patch(endpoints, manifests.endpoint_slice("hook", namespace, ready=False))
    exporter.expect("webhook_problem", 1, reason="no_endpoints", **labels)


def test_forms_that_work_without_endpoints_have_no_problem(cluster, prober, namespace, configure):
    cluster.api.create(manifests.service("outside", namespace, type="ExternalName", externalName="localhost"))
    healthy = [
        configure({"url": f"https://127.0.0.1:{free_port()}/never-called"}, "-url"),
        configure(manifests.service_client_config(namespace, "outside", 8443), "-external"),
    ]
    odd = configure(manifests.service_client_config("../..", "a b,c=d"), "-odd")
    last = configure(manifests.service_client_config(namespace, "missing"), "-last")
    prober.expect("webhook_problem", 1, **last)
    assert [problems(prober, labels) for labels in healthy] == [set(), set()]
    assert problems(prober, odd) == {"service_missing"}
    assert prober.scrape().value("input_up", input="webhooks") == 1


def test_a_headless_service_is_a_problem_once_calls_to_it_fail(cluster, exporter, namespace, configure):
    cluster.api.create(manifests.service("hook", namespace, clusterIP="None"))
    cluster.api.create(manifests.endpoint_slice("hook", namespace))
    labels = configure(manifests.service_client_config(namespace, "hook", ca=cluster.ca.pem))
    assert problems(exporter, labels) == set()
    wait_for(lambda: refusal(cluster, manifests.secret("trial", namespace, b"")), "a call to fail")
    exporter.expect("webhook_problem", 1, reason="service_headless", **labels)


def test_a_bundle_is_judged_by_its_last_valid_ca(cluster, exporter, namespace, stack, configure):
    webhook = stack.enter_context(Webhook(cluster, namespace, "hook"))
    expired = Authority("old", days=-1).pem

    def with_bundle(suffix, bundle):
        return configure(manifests.service_client_config(namespace, "hook", webhook.port, bundle), suffix)

    rotated = with_bundle("-rotated", expired + cluster.ca.pem)
    assert problems(exporter, rotated) == set()
    assert problems(exporter, with_bundle("-expired", expired)) == {"ca_expired"}
    assert problems(exporter, with_bundle("-placeholder", b"\n")) == {"ca_invalid"}
    scrape = exporter.scrape()
    days_left = scrape.value("webhook_ca_expiry_timestamp_seconds", **rotated) - scrape.value(
        "webhook_ca_expiry_timestamp_seconds", configuration=f"{namespace}-expired"
    )
    assert days_left / 86400 == pytest.approx(366, abs=0.1)
    with_bundle("-short-lived", Authority("short-lived", days=3).pem)
    with_bundle("-ending", Authority("ending", days=0.05).pem)
    wait_for_finding(exporter, "webhook_ca_expiring", f"{namespace}-ending")
    assert not findings(exporter.report(), "webhook_ca_expiring", f"{namespace}-short-lived")


@pytest.mark.parametrize("reason", ["cert_expired", "cert_name_mismatch", "cert_untrusted", "unreachable"])
def test_a_bad_served_certificate_behind_a_valid_bundle(cluster, exporter, prober, namespace, stack, configure, reason):
    host = f"hook.{namespace}.svc"
    certificate = {
        "cert_expired": cluster.ca.issue("hook", [host], days=-1),
        "cert_name_mismatch": cluster.ca.issue(host, ["other.svc"]),
        "cert_untrusted": Authority("stranger").issue("hook", [host]),
        "unreachable": None,
    }[reason]
    webhook = stack.enter_context(Webhook(cluster, namespace, "hook", certificate))
    if reason == "unreachable":
        webhook.close()
    labels = configure(webhook.client_config)
    wait_for(lambda: refusal(cluster, manifests.secret("trial", namespace, b"")), "a call to fail")
    prober.expect("webhook_problem", 1, reason=reason, **labels)
    exporter.expect("webhook_call_errors_total", 1, webhook=f"{namespace}.example.com", outcome="blocked")
    assert problems(exporter, labels) == set(), "without the flag, nothing is dialled"


def test_an_ignored_configuration_is_left_out(cluster, exporter, namespace, configure):
    labels = configure(manifests.service_client_config(namespace, "missing"))
    exporter.expect("webhook_problem", 1, **labels)
    configuration = manifests.webhook_configuration(namespace, "", {}, {})
    cluster.api.patch(configuration, {"metadata": {"annotations": {"kube-vitals/ignore": "true"}}})
    assert exporter.expect("webhook_problem", None, **labels).value("webhook_info", **labels) is None


def test_a_configuration_left_behind_is_named_and_then_what_it_blocks(cluster, exporter, controller_manager):
    labels = {"webhook": founding.ORPHANED_WEBHOOK}
    founding.orphaned_webhook(cluster)
    scrape = exporter.expect("webhook_problem", 1, configuration="mesh-injector", reason="service_missing", **labels)
    assert scrape.value("webhook_calls_total", **labels) == 0, "it shows before any traffic"

    founding.deploy_behind_orphaned_webhook(cluster)
    exporter.expect("webhook_blocked_workloads", 1, namespace="payments", **labels)
    (replica_set,) = cluster.api.request("/apis/apps/v1/namespaces/payments/replicasets")["items"]
    by_owner = f"deployments.apps payments/{replica_set['metadata']['ownerReferences'][0]['name']} cannot create pods"
    name = replica_set["metadata"]["name"]
    blocked = wait_for_finding(exporter, "workload_blocked", name, lambda found: found["summary"] == by_owner)
    assert causes(blocked) == ["mesh-injector"]

    # A paused controller stands for one deep in back-off: no more errors, and still no pods.
    with controller_manager.paused():

        def rejections():
            lines = cluster.api.raw("/metrics").decode().splitlines()
            mine = [line for line in lines if "rejection_count{" in line and founding.ORPHANED_WEBHOOK in line]
            return sum(float(line.split()[-1]) for line in mine)

        wait_for(
            lambda: exporter.scrape().value("webhook_call_errors_total", **labels) == rejections(),
            "Events not to be added",
            8,
            1,
        )
        assert wait_for_finding(exporter, "webhook_blocking", "mesh-injector")["severity"] == "critical"

    cluster.api.delete(manifests.deployment("ledger", "payments"))
    assert exporter.expect("webhook_blocked_workloads", None, **labels).value("webhook_problem", **labels) == 1


def test_a_webhook_that_blocks_its_own_pods(cluster, exporter, controller_manager, namespace, stack, configure):
    webhook = stack.enter_context(Webhook(cluster, namespace, "hook"))
    webhook.answer = lambda _: "error"
    cluster.api.patch(webhook.service, {"spec": {"selector": {"app": "hook"}}})
    cluster.api.delete(webhook.endpoints)
    labels = configure(webhook.client_config, resource="pods")
    wait_for(lambda: refusal(cluster, manifests.pod("trial", namespace)), "a call to fail")
    cluster.api.create(manifests.deployment("hook", namespace))
    exporter.expect("webhook_blocked_workloads", 1, namespace=namespace)
    scrape = exporter.expect("webhook_problem", 1, **labels)
    assert scrape.active("webhook_problem", "reason", **labels) == {"no_endpoints"}
    assert scrape.active("webhook_risk", "risk", **labels) == {"intercepts_itself"}

    spared = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["hook"]}]}
    exempt = configure(webhook.client_config, "-exempt", "pods", objectSelector=spared)
    assert exporter.expect("webhook_info", 1, **exempt).value("webhook_risk", **exempt) is None

    webhook.answer = lambda _: "allow"
    cluster.api.create(manifests.endpoint_slice("hook", namespace))
    exporter.expect("webhook_blocked_workloads", None, namespace=namespace)
