"""The real controller manager and scheduler as lease holders."""

import pytest

from lab import manifests, programs
from lab.link import Link
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import causes, check, findings, has_causes, wait_for_finding

MANAGER = {"namespace": "kube-system", "lease": "kube-controller-manager"}
# Before client-go 0.30, a renewal is a read and then a write.
REQUESTS_PER_RENEWAL = 1 if programs.KUBERNETES_MINOR >= 30 else 2


@pytest.fixture(scope="module")
def link(cluster):
    with Link(cluster.apiserver.port) as link:
        yield link


@pytest.fixture(scope="module")
def manager(cluster, exporter, link):
    process = cluster.start_controller_manager(controllers="namespace", url=link.url)
    samples_after(exporter, 2)
    return process


def samples_after(exporter, more, lease=MANAGER):
    """Wait for `more` further samples, and return the latency histogram's (sum, count)."""

    def reading():
        scrape = exporter.scrape()
        return [scrape.value(f"lease_renew_latency_seconds_{part}", **lease) or 0 for part in ("sum", "count")]

    start = reading()[1]
    return wait_for(lambda: (now := reading())[1] >= start + more and now, "renewals", timeout=120, interval=0.5)


def test_half_a_second_of_delay_shows_as_half_a_second(exporter, link, manager):
    link.delay = 0.5 / REQUESTS_PER_RENEWAL
    sum_before, count_before = samples_after(exporter, 2)
    total, count = samples_after(exporter, 5)
    link.delay = 0
    assert (total - sum_before) / (count - count_before) == pytest.approx(0.5, abs=0.15)
    assert exporter.scrape().value("lease_required", **MANAGER) == 1
    assert exporter.report()["findings"] == []


def test_leaders_that_slow_down_together_point_at_the_api_server(cluster, exporter, link, manager):
    scheduler = cluster.start_scheduler(url=link.url)
    samples_after(exporter, 1, {"lease": "kube-scheduler"})
    link.delay = 2 / REQUESTS_PER_RENEWAL
    slow = wait_for_finding(exporter, "lease_slow", "kube-controller-manager", has_causes)
    _, begun_meanwhile = check(cluster.admin_kubeconfig, "--duration=20s")
    link.delay = 0
    assert findings(begun_meanwhile, "lease_slow", "kube-controller-manager")
    assert [cause["kind"] for cause in slow["causes"]] == ["apiserver_slow"]
    assert "renew deadline" in slow["advice"]
    assert exporter.scrape().value("lease_state", state="held", **MANAGER) == 1, "the warning comes before the loss"
    scheduler.kill()
    cluster.api.delete(manifests.lease("kube-scheduler", "kube-system", {}))


def test_a_hanging_fail_open_webhook_on_leases_is_the_cause_of_a_lost_lease(
    cluster, exporter, manager, stack, temporary
):
    webhook = stack.enter_context(Webhook(cluster, "default", "policy"))
    rule = manifests.rule("leases", "UPDATE", group="coordination.k8s.io")
    # The API server renews a lease of its own, which would keep the calls coming after the leader has gone.
    others = {"matchExpressions": [{"key": "apiserver.kubernetes.io/identity", "operator": "DoesNotExist"}]}
    settings = {"failurePolicy": "Ignore", "timeoutSeconds": 10, "objectSelector": others}
    temporary(manifests.webhook_configuration("policy", "policy.example.com", webhook.client_config, rule, **settings))
    exporter.expect("webhook_risk", 1, webhook="policy.example.com", risk="intercepts_leases")
    webhook.answer = lambda _: "hang"
    wait_for(lambda: not manager.running, "the controller manager to give up")
    assert "leaderelection lost" in manager.output()

    lost = wait_for_finding(exporter, "lease_expired", "kube-controller-manager", has_causes)
    assert (lost["severity"], causes(lost)) == ("critical", ["policy"])
    assert exporter.scrape().value("webhook_call_errors_total", webhook="policy.example.com") > 0

    # Someone who looks only afterwards sees no more calls. The totals prove nothing, but are worth a hint.
    _, report = check(cluster.admin_kubeconfig)
    (lost,) = findings(report, "lease_expired", "kube-controller-manager")
    assert causes(lost) == []
    assert any("policy.example.com intercepts its renewals" in line for line in lost["evidence"])
