"""Counters, against what a real API server really did."""

import itertools
from collections import Counter

import pytest

from lab import manifests, programs
from lab.gateway import Gateway
from lab.waiting import holds, wait_for
from lab.webhook import Webhook
from tests.support import reading, refusal, wait_for_finding


@pytest.fixture
def hook(cluster, namespace, stack, temporary):
    """Installs a working webhook on the namespace's ConfigMaps, and returns it with its labels."""

    def install(phase="Validating", **settings):
        webhook = stack.enter_context(Webhook(cluster, namespace, "hook"))
        name, scope = f"{namespace}.example.com", manifests.in_namespace(namespace)
        rule = manifests.rule("configmaps")
        settings = {"namespaceSelector": scope, "timeoutSeconds": 2} | settings
        temporary(manifests.webhook_configuration(namespace, name, webhook.client_config, rule, phase, **settings))
        webhook.call = lambda timeout=30: refusal(cluster, manifests.config_map("trial", namespace), timeout)
        wait_for(lambda: not webhook.call() and webhook.answers, "the API server to call the webhook")
        return webhook, {"webhook": name, "phase": phase.lower()}

    return install


def outcomes(scrape, labels):
    return {found["outcome"]: value for found, value in scrape.series("webhook_call_errors_total", **labels)}


@pytest.mark.parametrize("phase", ["Validating", "Mutating"])
def test_errors_are_counted_apart_from_denials(exporter, hook, namespace, phase):
    webhook, labels = hook(phase)
    assert outcomes(exporter.expect("webhook_calls_total", 1, **labels), labels) == dict.fromkeys(
        ("blocked", "bypassed", "cancelled"), 0
    )
    script = iter(["deny", "deny", "deny", "hang", "allow", "error", "error", "allow"])
    webhook.answer = lambda _: next(script)
    assert sum(bool(webhook.call()) for _ in range(8)) == 6
    scrape = exporter.expect("webhook_calls_total", 9, **labels)
    assert outcomes(scrape, labels) == {"blocked": 3, "bypassed": 0, "cancelled": 0}
    assert scrape.value("webhook_denials_total", **labels) == 3
    assert scrape.value("webhook_call_duration_seconds_count", **labels) == 9
    assert scrape.value("webhook_call_duration_seconds_sum", **labels) >= 2
    assert wait_for_finding(exporter, "webhook_errors", namespace)["severity"] == "warning"


def test_one_blip_and_many_denials_are_no_finding(exporter, hook, namespace):
    webhook, labels = hook()
    script = itertools.chain(["error"], itertools.repeat("deny"))
    webhook.answer = lambda _: next(script)
    assert all(webhook.call() for _ in range(20))
    exporter.expect("webhook_denials_total", 19, **labels)
    assert not [entry for entry in exporter.report()["findings"] if entry["object"]["name"] == namespace]


def test_a_clean_tls_probe_does_not_cancel_the_api_servers_evidence(hook, namespace, start_exporter):
    exporter = start_exporter("--webhook.probe-tls", "--resources.include=pods")
    webhook, labels = hook(failurePolicy="Ignore", timeoutSeconds=1)
    webhook.answer = lambda _: "hang"
    assert not any(webhook.call() for _ in range(3))
    scrape = exporter.expect("webhook_call_errors_total", 3, outcome="bypassed", **labels)
    assert scrape.value("webhook_problem", **labels) is None
    wait_for_finding(exporter, "webhook_bypassed", namespace)
    assert Counter(webhook.answers) == {"allow": 1, "hang": 3}, "the probe sends no request"


def test_a_client_that_gives_up_first_is_a_cancelled_call(exporter, hook):
    webhook, labels = hook(failurePolicy="Ignore", timeoutSeconds=20)
    webhook.answer = lambda _: "hang"
    with pytest.raises(OSError, match="timed out"):
        webhook.call(timeout=2)
    scrape = exporter.expect("webhook_call_errors_total", 1, **labels)
    # Old API servers count a hang-up as a failed call.
    expected = "cancelled" if programs.KUBERNETES_MINOR >= 29 else "bypassed"
    assert scrape.active("webhook_call_errors_total", "outcome", **labels) == {expected}


def test_counters_stay_right_behind_a_balancer_and_across_a_restart(cluster, hook, namespace, stack, start_exporter):
    webhook, labels = hook()
    second = cluster.start_apiserver()
    stack.callback(second.kill)
    webhook.answer = lambda _: "error"

    def fail_on(server, times):
        for _ in range(times):
            assert refusal(server, manifests.config_map("trial", namespace))

    def second_calls_the_webhook():
        return "failed calling webhook" in refusal(second, manifests.config_map("trial", namespace))

    wait_for(second_calls_the_webhook, "the second API server to load the configuration")
    fail_on(cluster, 40)
    gateway = stack.enter_context(Gateway(cluster, [cluster.url, second.url]))
    exporter = start_exporter("--apiserver-metrics.interval=1s", "--resources.include=pods", url=gateway.url)
    assert exporter.expect("apiserver_processes_seen", 2).value("webhook_call_errors_total", **labels) == 0
    fail_on(cluster, 2)
    fail_on(second, 3)
    exporter.expect("webhook_call_errors_total", 5, **labels)

    gateway.backends = [cluster.url]
    second.kill()
    second.start()
    second.wait_ready()
    gateway.backends = [cluster.url, second.url]
    assert exporter.expect("apiserver_processes_seen", 3).value("webhook_call_errors_total", **labels) == 5
    wait_for(second_calls_the_webhook, "the restarted API server to load the configuration")
    exporter.expect("webhook_call_errors_total", 6, **labels)
    holds(lambda: exporter.scrape().value("webhook_call_errors_total", **labels) == 6, "no error is counted twice", 3)


def test_without_the_api_servers_metrics_state_checks_go_on_and_the_gap_shows(cluster, hook, start_exporter):
    webhook, labels = hook()
    exporter = start_exporter("--resources.include=pods", token=cluster.service_account("no-metrics", [reading("*")]))
    cluster.api.delete(webhook.service)
    scrape = exporter.expect("webhook_problem", 1, reason="service_missing", **labels)
    assert (scrape.value("input_up", input="apiserver_metrics"), scrape.value("input_up", input="webhooks")) == (0, 1)
    assert scrape.value("webhook_call_errors_total") is None
    assert any("/metrics" in gap["what"] and gap["reason"] == "forbidden" for gap in exporter.report()["not_covered"])
