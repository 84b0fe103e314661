"""Each alert on both sides of its window, with one exporter."""

import pytest

from lab import mixin
from tests.mixin import promtool
from tests.mixin.cases import (
    CLEANUP,
    CRDS,
    HARMLESS,
    OUTAGE,
    TROUBLES,
    becomes,
    of_informer,
    of_lease,
    of_type,
    of_webhook,
)
from tests.mixin.promtool import alert, between, described, ever_fired, firing, inputs, pod, rising, series
from tests.mixin.published import ONSET, deletion, informer, lease, webhook


def run(published, checks):
    promtool.run(pod(inputs() + published), checks)


@pytest.mark.parametrize("trouble", TROUBLES.values(), ids=TROUBLES)
def test_fires_when_its_window_ends_and_not_before(trouble):
    checks = [ever_fired(trouble.fires - 1, []), firing(trouble.fires, [trouble.labelled()])]
    if trouble.description:
        checks.append(described(trouble.fires, trouble.labelled(), trouble.description))
    run(trouble.published, checks)


def test_every_alert_has_a_described_trouble():
    covered = {"KubeVitals" + trouble.alert for trouble in TROUBLES.values() if trouble.description}
    assert covered | {"KubeVitalsBlind", "KubeVitalsDown", "KubeVitalsPartOfIncident"} == set(
        promtool.alerts_in(promtool.shipped_rules())
    )


def test_a_healthy_cluster_is_silent():
    run([one for published in HARMLESS.values() for one in published], [ever_fired(90, [])])


def test_a_webhook_outage_resolves_and_leaves_no_ticket_behind():
    errors = rising(12, ONSET, 60)
    blocking = alert("WebhookBlocking", "critical", **of_webhook("w.io"))
    checks = [firing(62, [blocking]), firing(66, []), ever_fired(130, [blocking])]
    run(webhook("w.io", calls=rising(12), blocked=errors), checks)


def test_a_repaired_webhook_resolves_while_its_workloads_wait_to_retry():
    problems, workloads = {"no_endpoints": between(ONSET, 30)}, {"shop": between(ONSET, 47)}
    run(webhook("w.io", problems=problems, workloads=workloads), [firing(minute, []) for minute in range(33, 50)])


def test_a_lease_alert_names_the_failing_webhook_on_leases():
    risks = [
        series("webhook_risk", 1, webhook=name, phase="validating", configuration="policies", risk="intercepts_leases")
        for name in ("hangs.io", "works.io")
    ]
    hooks = webhook("hangs.io", "Ignore", calls=OUTAGE, cancelled=OUTAGE) + webhook("works.io", calls=OUTAGE)
    description = (
        "The required lease operators/manager is expired. Its controller has no leader, so it reconciles nothing."
        "\nLikely cause, a failing webhook on leases: hangs.io.\nNext: kubectl -n operators get pods -o wide"
    )
    unheld = alert("RequiredLeaseUnheld", "critical", **of_lease("manager"))
    run(lease("manager", becomes("expired"), required=1) + hooks + risks, [described(13, unheld, description)])


def test_a_finalizer_on_many_objects_hints_at_denials():
    description = (
        "Deleting pods in several namespaces is 1h 3m 1s overdue, held by the finalizer jobs. Until it ends, the name "
        "cannot be reused, and its namespace or CRD cannot be deleted.\nObjects held like this: 900.\nWebhooks that "
        "denied requests in the last hour, and may deny the removal: strict.io."
        "\nNext: kubectl get pods --all-namespaces"
    )
    folded = deletion("pods", "_other", "jobs", objects=900)[:2]
    stuck = alert("FinalizerStuck", **of_type("pods", namespace="_other", finalizer="jobs"))
    run(folded + HARMLESS["policy denies everything"], [firing(13, [stuck]), described(13, stuck, description)])


def test_a_crd_alerts_itself_when_no_object_explains_it():
    published = deletion(CRDS, "", CLEANUP, "unreadable.lab.io") + deletion("others.lab.io", "a", "x", age=0)
    run(published, [firing(13, [alert("FinalizerStuck", **of_type(CRDS, finalizer=CLEANUP))])])


def test_cluster_text_cannot_change_the_command():
    controller, kind = "x; $(id) `id`\nNext: 'y'", '-sodd "kind".lab.io'
    description = (
        "The informer of x____id___id__Next:__y_ for _sodd__kind_.lab.io does not sync: forbidden. The controller "
        "cannot start, or acts on stale data.\nNext: kubectl auth can-i list _sodd__kind_.lab.io --all-namespaces "
        "--as=x____id___id__Next:__y_"
    )
    expected = alert("InformerNotSyncing", **of_informer(kind, controller))
    run(informer(kind, controller, unsynced=(0, 99), reason="forbidden"), [described(10, expected, description)])


def test_a_slow_sync_alerts_again_after_one_that_was_an_outage():
    duration = lambda minute: 0.1 if minute < 5 else 240 if minute < 30 else 25  # noqa: E731
    published = informer("pods", unsynced=(1, 5), reason="unavailable", duration=duration)
    run(published, [ever_fired(34, []), firing(35, [alert("InformerSyncSlow", **of_informer("pods"))])])


def test_ten_restarts_in_four_days_fire_though_the_exporter_is_replaced_daily():
    day = 24 * 60
    restarts = lambda minute: min(10, (minute + 300) // 570)  # noqa: E731
    published = lease("flapping", restart=restarts) + lease("rolled", handover=restarts, takeover=restarts)
    scraped = [one for n in range(6) for one in pod(published, f"pod-{n}", n * day, (n + 1) * day)]
    changes = [one for one in scraped if "holder_changes" in one.name]
    # Five days of every rule would take a minute.
    wanted = lambda rule: "lease_restarts" in rule.get("record", "") or rule.get("alert", "").endswith("Flapping")  # noqa: E731
    groups = [group | {"rules": list(filter(wanted, group["rules"]))} for group in promtool.shipped_rules()["groups"]]
    flapping = alert("LeaderFlapping", **of_lease("flapping"))
    checks = [ever_fired(2 * day, []), firing(4 * day, [flapping]), firing(5 * day, [])]
    promtool.run(changes, checks, {"groups": groups}, step=10)


class TestSettings:
    @pytest.fixture(scope="class")
    @staticmethod
    def rules():
        thresholds = {"store.io/backup": "2h", "quick": "55m", "keep": "never"}
        alerts = {
            "FinalizerStuck": {"overdueByFinalizer": thresholds},
            "LeaseExpired": {"severity": "critical", "for": "2m"},
            "LeaseRenewSlow": {"enabled": False},
        }
        return mixin.rules(
            {
                "selector": 'job="vitals"',
                "clusterLabel": "site",
                "extraLabels": {"team": "platform"},
                "ignoredNamespaces": [r"ci-\d+", "scratch"],
                "alerts": alerts,
            }
        )

    @staticmethod
    def run(rules, published, checks):
        elsewhere = pod(inputs(leases=0) + lease("unselected", "expired"), "b", site="west")
        promtool.run(pod(inputs() + published, job="vitals", site="west") + elsewhere, checks, rules)

    def test_a_finalizer_can_have_its_own_threshold(self, rules):
        published = [one for name in ("store.io/backup", "quick", "keep") for one in deletion("pods", "a", name)]
        quick, backup = (
            alert("FinalizerStuck", **of_type("pods", namespace="a", finalizer=name), site="west", team="platform")
            for name in ("quick", "store.io/backup")
        )
        self.run(
            rules, published, [firing(7, []), firing(8, [quick]), firing(72, [quick]), firing(73, [quick, backup])]
        )

    def test_ignored_namespaces_are_silent_except_for_a_required_lease(self, rules):
        published = [
            *deletion("pods", "ci-17", "x"),
            *deletion("namespaces", "scratch", "kubernetes"),
            *deletion("nodes", "", "x"),
            *lease("a", "expired", namespace="ci-17"),
            *lease("b", "expired", namespace="scratch", required=1),
        ]
        common = {"site": "west", "team": "platform"}
        expected = [
            alert("FinalizerStuck", **of_type("nodes", finalizer="x"), **common),
            alert("RequiredLeaseUnheld", "critical", **of_lease("b", namespace="scratch"), **common),
        ]
        self.run(rules, published, [ever_fired(20, expected)])

    def test_an_alert_can_be_retuned_or_switched_off(self, rules):
        expired = alert("LeaseExpired", "critical", **of_lease("a"), site="west", team="platform")
        published = lease("a", between(ONSET, value="expired", otherwise="held")) + lease("b", latency=4)
        self.run(rules, published, [firing(11, []), firing(12, [expired]), ever_fired(20, [expired])])
