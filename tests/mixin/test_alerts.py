"""What each alert says, when it fires, and what the settings change."""

import pytest

from kube_vitals import assembly
from lab import mixin
from lab.mixin import ROOT
from tests.mixin.promtool import Pod, run, spans, wait
from tests.mixin.troubles import Operator, Webhook, sighted_world
from tests.subjects.webhooks.test_webhooks import NAME

CONFIG = mixin.evaluate("mixin._config.kubeVitals")
FROM_HISTORY = {"LeaderFlapping", "WebhookErrorsIntermittent"}


def test_each_alerts_words_are_its_findings(clock):
    world = sighted_world(clock, required_leases=("core/manager",))
    pod, webhook = Pod(world), Webhook(world)
    Operator(world).dies().leaves_a_widget(age=0)
    Operator(world, "ml").dies("Error")
    world.lock("core/manager", age=20)
    world.lock("shop/leftover", age=20)
    world.terminating("gadgets.other.io", "shop", "g", "other.io/clean")
    webhook.loses_its_endpoints()
    wait(12, pod, each_step=webhook.calls(blocked=5))
    links = {"exporterURL": "https://vitals.example.com/", "grafanaURL": "https://grafana.example.com"}
    said = {one.annotations[-1]["summary"]: one for one in run(pod, rules=mixin.rules(links))}
    roots = [finding for finding in world.report()["findings"] if not finding["causes"]]
    assert len(roots) == len(said) == 6
    for root in roots:
        alert = said[root["summary"]]
        words = alert.annotations[-1]
        assert (alert.labels["alertname"], alert.labels["severity"]) == (root["alert"], root["severity"])
        assert words["description"].startswith(root["summary"] + ".")
        assert words["description"].endswith("\nNext: " + root["next_step"])
        assert words["incident_url"] == "https://vitals.example.com/incidents/" + root["incident"]
        assert words["runbook_url"] == "https://vitals.example.com/runbooks#" + root["alert"].lower()
        board = words["dashboard_url"].removeprefix("https://grafana.example.com/d/")
        assert (ROOT / f"grafana/{board}.json").exists()
    killed = said["Deployment ops/acme is killed for memory"]
    assert killed.annotations[-1]["description"].splitlines()[:3] == [
        "Deployment ops/acme is killed for memory.",
        "Holds up: widgets.ops.io w in deletion.",
        "Fix: Give it a memory request.",
    ]
    subject = {"namespace": "ops", "workload_kind": "Deployment", "workload": "acme"}
    assert killed.labels == {"alertname": "KubeVitalsControllerDown", "severity": "warning", **subject}


def test_every_alert_that_the_exporter_judges_fires_after_its_own_wait(world, pod):
    """One real alert's series stand in for those of every name, since the rules look at nothing else."""
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/clean", age=7200)
    wait(17, pod)
    names = sorted(set(assembly.ALERTS) - FROM_HISTORY)
    for series, at in list(pod.samples.items()):
        labels = dict(series)
        for name in names if "finalizer" in labels and "alert" in labels else ():
            incident = {"incident": name} if "incident" in labels else {}
            pod.samples.pop(series, None)
            pod.samples[frozenset((labels | incident | {"alert": name}).items())] = at
    settings = CONFIG["alerts"]
    assert sorted(spans(run(pod), "severity")) == [
        (name, settings[name]["severity"], int(settings[name]["for"].removesuffix("m")) + 0.5, None) for name in names
    ]


def test_the_mixins_defaults_are_the_exporters(world):
    assert set(CONFIG["alerts"]) == {*assembly.ALERTS, "Blind", "Down"}
    for name, threshold in assembly.THRESHOLDS.items():
        alert, setting = name.split(".")
        value = CONFIG["alerts"][alert][setting]
        if isinstance(value, str):
            value = mixin.evaluate(f"(import 'lib/duration.libsonnet').seconds('{value}')")
        assert value == threshold.default, name
    for kind in assembly.KINDS:
        assert not kind.alert or CONFIG["alerts"][kind.alert]["severity"] == kind.severity


class TestWebhooks:
    @pytest.mark.parametrize("visibly", [True, False], ids=["no endpoints", "looks sound"])
    def test_a_busy_one_pages_within_6_minutes_of_its_first_failed_calls(self, world, pod, visibly):
        webhook = Webhook(world)
        wait(10, pod, each_step=webhook.calls(ok=500))
        if visibly:
            webhook.loses_its_endpoints()
        wait(8, pod, each_step=webhook.calls(blocked=20))
        (page,) = run(pod)
        assert (page.name, page.labels["namespace"], page.labels["webhook"]) == ("WebhookBlocking", "hooks", NAME)
        # At worst 30 seconds each for the exporter's poll, the scrape, the evaluation and Alertmanager's group_wait.
        assert page.start - 10 + 2 <= 6

    def test_one_burst_raises_nothing(self, world, pod):
        webhook = Webhook(world)
        wait(1, pod, each_step=webhook.calls(blocked=50))
        wait(25, pod, each_step=webhook.calls())
        assert run(pod) == []

    def test_an_outage_resolves_and_leaves_no_ticket_behind(self, world, pod):
        webhook = Webhook(world)
        wait(40, pod, each_step=webhook.calls(blocked=6))
        wait(65, pod, each_step=webhook.calls(ok=6))
        (page,) = run(pod)
        assert page.name == "WebhookBlocking" and 40 < page.end < 46

    def test_rare_errors_are_remembered_across_a_restart(self, clock, world, pod):
        wait(20, pod, each_step=Webhook(world).calls(ok=10, blocked=1, blocked_every=4))
        successor = Pod(sighted_world(clock), instance="b")
        wait(30, successor, each_step=Webhook(successor.world).calls(ok=10, blocked=1, blocked_every=4))
        (fired,) = run(pod, successor)
        assert (fired.name, fired.labels["namespace"], fired.end) == ("WebhookErrorsIntermittent", "hooks", None)
        assert NAME in fired.annotations[0]["summary"]


@pytest.mark.parametrize(("holder", "expected"), [("host-a_{}", ["LeaderFlapping"]), ("host-{}_1", [])])
def test_restarts_are_added_up_over_exporters_and_rollouts_are_not(clock, holder, expected):
    pods = []
    for number in range(3):
        pods.append(pod := Pod(sighted_world(clock), instance=str(number)))
        pod.world.namespace({"metadata": {"name": "ops", "labels": {"team": "platform"}}})
        lock = pod.world.lock(holder=holder.format("first"), duration=3600)
        for restart in range(3):
            wait(2, pod)
            lock.write(holder=holder.format(restart), acquired=clock.now(), renewed=clock.now())
        wait(3, pod)
    wait(5, pod)
    fired = run(*pods, rules=mixin.rules({"alerts": {"LeaderFlapping": {"step": "1m", "window": "1h"}}}))
    assert [one.name for one in fired] == expected
    for one in fired:
        assert one.labels["team"] == "platform"
        assert one.annotations[0]["summary"] == "The leader of the lease ops/leader keeps restarting"


class TestSettings:
    def test_a_deletion_waits_until_it_is_overdue_for_its_finalizer(self, world, pod):
        for finalizer in ("plain", "store.io/backup", "quick", "keep"):
            world.terminating("widgets.acme.io", "shop", finalizer.replace("/", "-"), finalizer, age=3300)
        wait(20, pod)
        overdue = {"store.io/backup": "1h10m", "quick": "56m", "keep": "never"}
        fired = run(pod, rules=mixin.rules({"alerts": {"FinalizerStuck": {"overdueByFinalizer": overdue}}}))
        assert [(one.labels["finalizer"], one.start) for one in fired] == [
            ("quick", 5),
            ("plain", 9),
            ("store.io/backup", 19),
        ]

    def test_an_ignored_namespace_is_silent_except_for_a_required_lease_and_a_webhook(self, clock):
        world = sighted_world(clock, required_leases=("ci-1/manager",))
        pod, webhook = Pod(world), Webhook(world)
        Operator(world, "ci-2").dies()
        world.lock("ci-1/manager", age=20)
        world.lock("ci-1/other", age=20)
        world.lock("ci-x/kept", age=20)
        webhook.loses_its_endpoints()
        wait(12, pod)
        fired = run(pod, rules=mixin.rules({"ignoredNamespaces": [r"ci-\d+", "hooks"]}))
        assert [(one.name, one.labels["namespace"]) for one in fired] == [
            ("RequiredLeaseUnheld", "ci-1"),
            ("LeaseExpired", "ci-x"),
            ("WebhookUnavailable", "hooks"),
        ]

    def test_an_alert_can_be_retuned_and_extra_labels_win_over_the_owners(self, clock):
        world = sighted_world(clock, owner_labels={"team": "team", "acme_io_tier": "acme.io/tier"})
        pod, unselected = Pod(world, job="vitals", site="west"), Pod(sighted_world(clock), site="west")
        Operator(world).dies().loses_its_lock()
        world.namespace({"metadata": {"name": "ops", "labels": {"team": "own", "acme.io/tier": "1"}}})
        Operator(unselected.world, "ml").dies()
        wait(8, pod, unselected)
        settings = {
            "selector": 'job="vitals"',
            "clusterLabel": "site",
            "ownerLabels": ["team", "acme.io/tier"],
            "extraLabels": {"team": "platform"},
            "alerts": {"LeaseExpired": {"severity": "critical", "for": "2m"}},
        }
        fired = run(pod, unselected, rules=mixin.rules(settings))
        assert spans(fired, "severity", "site", "team", "acme_io_tier") == [
            ("LeaseExpired", "critical", "west", "platform", "1", 2.5, None)
        ]

    def test_where_the_target_overwrites_namespace_as_on_openshift_and_at_google(self, world):
        pod = Pod(world, namespace="monitoring")
        for namespace in ("ops", "ml", "ci"):
            Operator(world, namespace, team=namespace).dies().loses_its_lock()
        wait(12, pod)
        # Google's rules have no keep_firing_for.
        plain = {name: {"keepFiringFor": "0s"} for name in CONFIG["alerts"]}
        rules = mixin.rules({"namespaceLabel": "exported_namespace", "ignoredNamespaces": ["ci"], "alerts": plain})
        for rule in (rule for group in rules["groups"] for rule in group["rules"]):
            assert "keep_firing_for" not in rule
            # Both also give every rule the namespace that it was installed in.
            rule["labels"] = rule.get("labels", {}) | {"namespace": "monitoring"}
        assert spans(run(pod, rules=rules), "exported_namespace", "team") == [
            ("ControllerDown", "ml", "ml", 5.5, None),
            ("ControllerDown", "ops", "ops", 5.5, None),
        ]
