"""Identities, incidents, and the rules for causes."""

import dataclasses
import json

import pytest

from kube_vitals.assembly import diagnose
from kube_vitals.engine import incidents
from kube_vitals.model.resources import PODS
from kube_vitals.model.sync import Failure, InformerRow, Reason, SyncState
from kube_vitals.outputs import report_json, terminal
from kube_vitals.outputs.pages import incidents as pages
from kube_vitals.outputs.pages.rendering import Frame
from kube_vitals.subjects.leases import findings as leases
from lab import manifests
from tests.causes.test_causes import links
from tests.subjects.webhooks.test_webhooks import NAME, SERVICE, configure, counters, endpoints, serve
from tests.world import World

EVERYTHING = manifests.rule("*/*", "*", group="*")
UPDATES = manifests.rule("configmaps", "UPDATE")
ONE_USER = [{"name": "one-user", "expression": "request.userInfo.username == 'bob'"}]


def incident_names(world):
    return [incident["name"] for incident in world.report()["incidents"]]


def finding_on(world, name):
    (finding,) = (each for each in world.report()["findings"] if each["object"]["name"] == name)
    return finding


def add_broken_webhook(world, rule, age=0, **settings):
    manifest = manifests.webhook_configuration("config", NAME, SERVICE, rule, **settings)
    manifest["metadata"]["creationTimestamp"] = manifests.timestamp(world.clock.now() - age, whole=True)
    world.webhooks(manifest)
    serve(world, None)
    world.webhook_signal.note_problems()


@pytest.mark.parametrize(
    ("age", "settings", "linked"),
    [
        (0, {"matchConditions": ONE_USER}, False),
        (0, {}, False),
        (900, {"matchConditions": ONE_USER}, False),
        (900, {}, True),
    ],
    ids=["later and for one user", "later", "for one user", "earlier and for all"],
)
def test_a_broken_webhook_is_a_cause_only_if_it_was_there_first_and_surely_applies(world, age, settings, linked):
    world.lock(age=600)
    world.terminating("configmaps", "shop", "cart", "example.com/hold", age=600)
    add_broken_webhook(world, EVERYTHING, age, **settings)
    expected = ["config"] if linked else []
    assert links(world) == {"config": [], "leader": expected, "cart": expected}
    assert len(incident_names(world)) == (1 if linked else 3)
    assert linked or any(NAME in line for line in finding_on(world, "cart")["evidence"])


def test_an_old_webhook_that_was_seen_to_break_later_is_no_cause(world, clock):
    world.terminating("configmaps", "shop", "cart", "example.com/hold", age=600)
    add_broken_webhook(world, UPDATES, age=86400)
    serve(world, manifests.service("hook", "hooks"), endpoints())
    world.webhook_signal.note_problems()
    clock.advance(1)
    serve(world, None)
    world.webhook_signal.note_problems()
    assert links(world) == {"config": [], "cart": []}


def test_a_cause_that_was_broken_at_first_sight_claims_no_start_after_its_effect(world):
    world.terminating("configmaps", "shop", "cart", "example.com/hold", age=600)
    add_broken_webhook(world, UPDATES, age=86400)
    assert [cause["since"] for cause in finding_on(world, "cart")["causes"]] == [None]


@pytest.mark.parametrize(
    ("rule", "recently", "linked"),
    [(EVERYTHING, False, False), (EVERYTHING, True, False), (UPDATES, False, False), (UPDATES, True, True)],
)
def test_denials_are_a_likely_cause_only_if_recent_and_by_a_webhook_for_that_type(world, rule, recently, linked):
    configure(world, rule)
    world.server_metrics(counters(denied=1))
    world.server_metrics(counters(denied=1 + recently))
    world.terminating("configmaps", "shop", "cart", "example.com/hold")
    assert [cause["likely"] for cause in finding_on(world, "cart")["causes"]] == ([True] if linked else [])


def test_one_old_finalizer_in_many_namespaces_does_not_hide_a_new_one(world):
    for number in range(300):
        world.terminating("configmaps", f"tenant-{number}", "old", "old.example.com/hold", age=86400 + number)
    world.terminating("secrets", "shop", "new", "new.example.com/hold", age=400)
    report = world.report()
    assert incident_names(world) == ["finalizers/new.example.com/hold", "finalizers/old.example.com/hold"]
    assert report["findings"][0]["object"]["name"] == "new"
    assert report["incidents"][1]["left_out"] == 100


def test_past_the_cap_the_oldest_incidents_are_left_out_and_counted(world, monkeypatch):
    monkeypatch.setattr(incidents, "MAX_FINDINGS", 3)
    for number in range(5):
        world.lock(f"ops/lock-{number}", age=100 + number)
    assert incident_names(world) == [f"leases/ops/lock-{number}" for number in range(3)]
    assert "2 further incidents" in [gap["what"] for gap in world.report()["not_covered"]]
    assert world.scrape().value("series_dropped", metric="kubevitals_finding_since_timestamp_seconds") == 2


def test_two_webhooks_of_one_configuration_are_two_findings_of_one_incident(world):
    first, second = (manifests.webhook_configuration("config", f"{n}.example.com", SERVICE, UPDATES) for n in "ab")
    world.webhooks(first | {"webhooks": first["webhooks"] + second["webhooks"]})
    serve(world, None)
    assert len({finding["id"] for finding in world.report()["findings"]}) == 2
    assert incident_names(world) == ["services/hooks/hook"]


def test_two_clients_that_fail_on_one_type_are_two_incidents(world, monkeypatch):
    state = SyncState(failure=Failure(Reason.FORBIDDEN, "HTTP 403"), unsynced_since=world.clock.now() - 30)
    rows = [InformerRow("audit", f"system:serviceaccount:ops:{name}", PODS, state) for name in "ab"]
    monkeypatch.setattr(world.vitals, "informer_rows", lambda: rows)
    assert len({finding["id"] for finding in world.report()["findings"]}) == 2
    assert incident_names(world) == ["serviceaccounts/ops/a", "serviceaccounts/ops/b"]


def test_a_batch_keeps_its_identity_and_its_series_when_its_oldest_member_goes(world):
    for number in range(6):
        world.terminating("pods", "shop", f"job-{number}", "example.com/hold", age=1000 - number)
    before = world.scrape().series("finding_since_timestamp_seconds")
    del world.cache_of("pods").items["shop", "job-0"]
    ((labels, since),) = world.scrape().series("finding_since_timestamp_seconds")
    assert [(labels, since - 1)] == before
    assert finding_on(world, "job-1")["id"] == labels["id"]


def test_bucket_leases_keep_their_identity_when_one_is_taken_again(world):
    first, *_ = (world.lock(f"ops/controller.route.0{number}-of-03", age=600) for number in range(3))
    (before,) = world.report()["findings"]
    first.acquire("host-b_1")
    (after,) = world.report()["findings"]
    assert (before["id"], before["incident"]) == (after["id"], after["incident"])


def test_an_id_is_the_same_in_every_process_and_release(world):
    world.lock(age=600)
    (finding,) = world.report()["findings"]
    expected = {
        "id": "b0069a1188d314db",
        "incident": "leases/ops/leader",
        "alert": "KubeVitalsLeaseExpired",
        "controller": None,
    }
    assert expected.items() <= finding.items()


def test_each_finding_and_incident_has_a_series(world):
    world.lock("kube-system/kube-controller-manager", age=7200)
    world.terminating("pods", "shop", "job-1", "batch.kubernetes.io/job-tracking")
    report, scrape = world.report(), world.scrape()
    assert scrape.active("finding_since_timestamp_seconds", "id") == {each["id"] for each in report["findings"]}
    assert scrape.value("finding_since_timestamp_seconds", name="job-1") == world.clock.now() - 3600
    ((labels, _),) = scrape.series("incident_info")
    assert (labels["incident"], labels["kind"]) == ("leases/kube-system/kube-controller-manager", "lease_expired")
    assert [each["alert"] for each in report["findings"]] == [
        "KubeVitalsRequiredLeaseUnheld",
        "KubeVitalsFinalizerStuck",
    ]


def test_a_cause_that_is_no_finding_by_itself_joins_the_incident_of_its_effect(world):
    deleted = manifests.timestamp(world.clock.now() - 600, whole=True)
    world.namespace(manifests.namespace("shop", deletionTimestamp=deleted) | {"spec": {"finalizers": ["kubernetes"]}})
    world.terminating("configmaps", "shop", "cart", "example.com/hold", age=595)
    world.terminating("pods", "shop", "draining", age=-3000)
    assert links(world)["shop"] == ["cart", "draining"]
    assert incident_names(world) == ["finalizers/example.com/hold"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_chain_of_2000_owners_is_rendered_by_every_output(world, capsys, step):
    for n in range(2000):
        owner = (str(n + step),)
        world.terminating(
            "configmaps", "shop", f"c{n}", "foregroundDeletion", age=9000 - n, uid=str(n), owner_uids=owner
        )
    report = diagnose(world.vitals)
    terminal.print_report(report)
    assert len(report.incidents) == 1
    root = report.incidents[0].root.summary
    assert all(
        root in shown
        for shown in (capsys.readouterr().out, pages.overview(Frame(report)).html, report_json.render(report))
    )


def test_nested_copies_of_shared_causes_are_bounded(world):
    layers = [[f"{depth}-{number}" for number in range(10)] for depth in range(8)]
    for layer, owners in zip(layers, [*layers[1:], []], strict=True):
        for name in layer:
            world.terminating("configmaps", "shop", name, "foregroundDeletion", uid=name, owner_uids=tuple(owners))
    text = report_json.render(diagnose(world.vitals))
    findings = json.loads(text)["findings"]
    assert text.count('"link"') <= sum(len(finding["causes"]) for finding in findings) + 250


def test_a_report_does_not_change(world):
    world.lock(age=600)
    report = diagnose(world.vitals)
    for value in (report, report.findings[0], report.incidents[0]):
        with pytest.raises(dataclasses.FrozenInstanceError):
            value.since = 0


def test_a_detector_that_fails_shows_as_blindness_and_spares_the_others(world, monkeypatch):
    monkeypatch.setattr(leases, "_families", lambda _: 1 / 0)
    world.terminating("pods", "shop", "web")
    report = diagnose(world.vitals)
    assert ([finding.kind for finding in report.findings], report.blind) == (["deletion_overdue"], True)
    assert world.scrape().value("input_up", input="diagnosis") == 0


@pytest.mark.parametrize(
    ("thresholds", "restarts", "found"), [({}, 7, False), ({}, 8, True), ({"LeaderFlapping.restarts": 3}, 3, True)]
)
def test_a_leader_flaps_at_the_alerts_number_of_restarts(clock, thresholds, restarts, found):
    world = World(clock, thresholds=thresholds)
    lock = world.lock()
    for number in range(restarts):
        lock.acquire(f"host-a_restart-{number}")
    assert [finding["kind"] for finding in world.report()["findings"]] == ["leader_flapping"] * found


@pytest.mark.parametrize(("ok", "kinds"), [(20, ["webhook_bypassed"]), (100, ["webhook_errors"]), (1000, [])])
def test_bypassed_calls_are_judged_by_their_share(world, ok, kinds):
    configure(world, failurePolicy="Ignore")
    world.server_metrics(counters())
    world.server_metrics(counters(ok=ok, bypassed=3))
    assert [finding["kind"] for finding in world.report()["findings"]] == kinds


@pytest.mark.parametrize(("windows", "kinds"), [(5, []), (6, ["webhook_errors"])])
def test_rare_errors_are_a_finding_once_they_fill_the_alerts_windows(world, clock, windows, kinds):
    configure(world)
    for number in range(windows + 1):
        clock.advance(300)
        world.server_metrics(counters(ok=20 * number, blocked=number))
    assert [finding["kind"] for finding in world.report()["findings"]] == kinds


@pytest.mark.parametrize(("manager", "causes"), [("backup-operator", ["leader"]), ("deploy-script", [])])
def test_one_writer_of_a_lock_and_a_finalizer_is_a_cause_only_if_the_finalizer_is_its_own(world, manager, causes):
    finalizer = "backup.example.com/hold"
    world.lock(age=7200, manager=manager)
    world.terminating("configmaps", "shop", "cart", finalizer, managers=((finalizer, manager),))
    assert links(world)["cart"] == causes
