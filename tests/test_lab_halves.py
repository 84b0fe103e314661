from lab import manifests
from lab.leader import Leader
from lab.monitoring import SHORT_WINDOWS, Monitoring
from lab.waiting import wait_for
from tests.support import HOLD, stuck_config_map

WORKLOADS = "pods,*.apps,*.rbac.authorization.k8s.io"
FIRST_HALF = (f"--resources.include={WORKLOADS}", "--no-collector.webhooks")
SECOND_HALF = (f"--resources.exclude={WORKLOADS}", "--no-collector.leases", "--no-collector.controllers")
# Each belongs to one half.
SPLIT = (
    "informer_synced",
    "finalizer_objects",
    "lease_state",
    "webhook_info",
    "webhook_problem",
    "webhook_calls_total",
)


def series(exporter):
    scrape = exporter.scrape()
    return sorted((metric, sorted(labels.items()), n) for metric in SPLIT for labels, n in scrape.series(metric))


def test_two_halves_add_up_to_the_whole_and_raise_each_alert_once(cluster, stack, start_exporter):
    stuck_config_map(cluster, "held")
    cluster.api.terminate(manifests.pod("held", finalizers=[f"{HOLD}-pods"]))
    leader = Leader(cluster.api, "default", "dead")
    leader.acquire()
    leader.abandon(600)
    missing = manifests.service_client_config("default", "missing")
    cluster.api.create(manifests.webhook_configuration("left", "left.example.com", missing, manifests.rule("nothing")))
    whole, first, second = start_exporter(), start_exporter(*FIRST_HALF), start_exporter(*SECOND_HALF)
    wait_for(lambda: sorted(series(first) + series(second)) == series(whole), "the halves to add up")
    assert {metric for metric, _, _ in series(whole)} == set(SPLIT)

    sooner = {name: SHORT_WINDOWS["alerts"][name] | {"for": "16s"} for name in ("WebhookUnavailable", "LeaseExpired")}
    settings = SHORT_WINDOWS | {"sharded": True, "alerts": SHORT_WINDOWS["alerts"] | sooner}
    monitoring = stack.enter_context(Monitoring([first.url, second.url], settings))
    monitoring.expect("KubeVitalsWebhookUnavailable", webhook="left.example.com")
    monitoring.expect("KubeVitalsLeaseExpired", lease="dead")
    for resource in ("pods", "configmaps"):
        monitoring.expect("KubeVitalsFinalizerStuck", resource=resource)
    firing = sorted(labels["alertname"] for labels, _ in monitoring.query('ALERTS{alertstate="firing"}'))
    assert firing == [
        f"KubeVitals{name}" for name in ("FinalizerStuck", "FinalizerStuck", "LeaseExpired", "WebhookUnavailable")
    ]
