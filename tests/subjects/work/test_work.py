"""Each way in which a controller's work fails, beside the healthy case that looks most like it."""

import pytest

from kube_vitals.model.cache import Cache
from kube_vitals.model.resources import Discovery, ResourceType
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.outputs.controllers import Overview
from kube_vitals.subjects.controllers.progress import StatusWrites
from kube_vitals.subjects.controllers.reconciled import ReconciledObject
from kube_vitals.subjects.work import state
from kube_vitals.subjects.work.objects import Outcome, WarningEvent
from kube_vitals.subjects.work.state import WorkSignal
from lab import manifests
from lab.incidents.controllers import rule
from tests.operators import LEASES, WIDGETS, FakeOperator, grant
from tests.world import decoded

WIDGET = ResourceType("acme.io", "widgets")
USER = "system:serviceaccount:ops:acme"
SETS = rule("apps", "statefulsets")


def refusal(user=USER):
    return f'User "{user}" cannot update resource "statefulsets" in API group "apps" in the namespace "a"'


@pytest.fixture
def operator(world):
    world.cache_of(str(WIDGET))
    return FakeOperator(world)


def widget(world, name, status="False", reason="AuthFailed", message="", type_="Ready", age=86400, lasted=60, **more):
    namespace, name = name.split("/")
    now, owners = world.clock.now(), [{"kind": "Parent", "uid": more["owner"]}] if "owner" in more else []
    condition = {"type": type_, "status": status, "reason": reason, "message": message}
    manifest = {
        "metadata": {"creationTimestamp": manifests.timestamp(now - age), "ownerReferences": owners},
        "spec": more.get("spec", {}),
        "status": {"conditions": [condition | {"lastTransitionTime": manifests.timestamp(now - lasted)}] * bool(type_)},
    }
    reconciled = WIDGET._replace(group=more.get("group", WIDGET.group))
    items = world.vitals.of(WorkSignal).outcomes.setdefault(reconciled, [Cache()])[0].items
    items.pop((namespace, name), None)
    if outcome := Outcome.of(decoded(manifest, ReconciledObject)):
        items[namespace, name] = outcome


def six(world, **how):
    for name in ("a/1", "a/2", "b/1", "b/2", "c/1", "c/2"):
        widget(world, name, **how)


def warn(world, name, count=5, lasted=60, ago=0, source="controller", message="cannot reach the cloud"):
    (namespace, name), now = name.split("/"), world.clock.now()
    event = {
        "involvedObject": {"apiVersion": "acme.io/v1", "kind": "Widget", "namespace": namespace, "name": name},
        "firstTimestamp": manifests.timestamp(now - ago - lasted),
        "lastTimestamp": manifests.timestamp(now - ago),
    }
    words = {"reason": "SyncFailed", "message": message, "count": count, "source": {"component": source}}
    world.vitals.of(WorkSignal).observe_event(decoded(event | words, WarningEvent))


def summaries(world):
    return [finding["summary"] for finding in world.report()["findings"]]


def test_most_objects_failing_for_one_reason_are_a_finding_a_state_and_an_alert(world, operator):
    six(world)
    widget(world, "c/3", status="True")
    (found,) = world.report()["findings"]
    assert found["summary"] == "Deployment ops/acme runs, but fails on most of its widgets.acme.io: AuthFailed"
    assert found["evidence"][0].startswith("6 of its 7 widgets.acme.io fail so, in 3 namespaces")
    assert operator.state == "failing"
    assert world.scrape().active("alert_since_timestamp_seconds", "alert", workload="acme") == {"ControllerFailing"}


@pytest.mark.parametrize(
    "how",
    [
        {"reason": "Provisioning", "message": "the last attempt failed"},
        {"reason": "DependencyNotReady"},
        {"reason": "NoTraffic"},
        {"reason": "MinimumReplicasUnavailable"},
        {"spec": {"suspend": True}},
        {"age": 60, "lasted": 60},
        {"lasted": 5},
        {"type_": "Succeeded", "reason": "Failed"},
        {"type_": "Available", "message": "a probe failed"},
        {"status": "Unknown"},
        {"owner": "one-parent"},
    ],
    ids=str,
)
def test_objects_that_are_not_ready_for_an_ordinary_reason_are_quiet(world, operator, how):
    six(world, **how)
    assert (summaries(world), operator.state) == ([], "running")


def test_failing_objects_with_their_own_reasons_are_only_counted(world, operator):
    for number in range(6):
        widget(world, f"ns-{number}/w", reason=f"Invalid{number}")
    assert summaries(world) == []
    assert world.scrape().value("controller_failing_objects", workload="acme") == 6


def test_half_is_not_most(world, operator):
    six(world)
    for name in ("a/1", "b/1", "c/1"):
        widget(world, name, status="True")
    assert summaries(world) == []


def test_a_reason_that_is_no_word_and_the_message_stay_out_of_labels(world, operator):
    six(world, reason="failed: the passphrase is tangerine", message="the passphrase is tangerine")
    assert summaries(world) == ["Deployment ops/acme runs, but fails on most of its widgets.acme.io"]
    assert "tangerine" not in world.scrape().text


def test_a_controller_that_is_down_is_not_also_failing(world, operator):
    six(world)
    operator.crash_loop()
    assert [finding["kind"] for finding in world.report()["findings"]] == ["controller_crashing"]


def test_one_refusal_is_the_controllers_fault_until_its_role_allows_that(world, operator):
    six(world, status="True")
    widget(world, "a/1", message=refusal())
    assert summaries(world) == [
        "Deployment ops/acme runs, but fails on widgets.acme.io, because it may not update statefulsets.apps"
    ]
    grant(world, "ops", "acme", WIDGETS, LEASES, SETS)
    assert summaries(world) == []


def test_the_refusal_of_an_account_that_it_acts_as_is_that_tenants_mistake(world, operator):
    widget(world, "a/1", message=refusal("system:serviceaccount:a:tenant"))
    assert summaries(world) == []


@pytest.mark.parametrize(("group", "blamed"), [("extra.io", True), ("typo.io", False)])
def test_a_missing_type_is_its_fault_only_if_its_role_names_that_type(world, operator, group, blamed):
    grant(world, "ops", "acme", WIDGETS, rule("extra.io", "gadgets"))
    widget(world, "a/1", message=f'no matches for kind "Gadget" in version "{group}/v1"')
    assert any("does not serve gadgets" in summary for summary in summaries(world)) == blamed


@pytest.mark.parametrize(
    ("conditions", "how", "found"),
    [
        ({"type_": ""}, {}, True),
        ({"type_": ""}, {"count": 1}, False),
        ({"type_": ""}, {"source": "kubelet"}, False),
        ({"type_": ""}, {"lasted": 30, "ago": 180}, False),
        ({"type_": ""}, {"lasted": 1000, "ago": 900}, True),
        ({"type_": ""}, {"count": 25, "lasted": 30, "ago": 280}, True),
        ({"status": "True"}, {}, False),
    ],
    ids=["retries", "once", "kubelet", "a blip that is over", "backed off", "past the burst", "ready all the same"],
)
def test_warning_events_count_while_they_go_on(world, operator, conditions, how, found):
    for name in ("a/1", "b/1", "c/1"):
        widget(world, name, **conditions)
        warn(world, name, **how)
    assert bool(summaries(world)) == found


def test_events_are_laid_at_the_door_of_the_controller_that_records_them(world, operator):
    FakeOperator(world, "certs/issuer", rules=(rule("acme.io", "widgets"), LEASES))
    for name in ("a/1", "b/1", "c/1"):
        widget(world, name, type_="")
        warn(world, name, source="issuer")
    assert [summary.partition(" runs")[0] for summary in summaries(world)] == ["Deployment certs/issuer"]


def test_past_the_bound_on_events_it_says_so(world, operator, monkeypatch):
    monkeypatch.setattr(state, "MAX_WARNED", 2)
    for number in range(3):
        warn(world, f"a/{number}")
    assert sum(map(len, world.vitals.of(WorkSignal).warned.values())) == 2
    assert "further Warning Events" in [gap["what"] for gap in world.report()["not_covered"]]


def lose_a_right(world):
    grant(world, "ops", "acme", WIDGETS, LEASES, SETS)
    grant(world, "ops", "acme", WIDGETS, LEASES)


def test_a_right_that_is_lost_under_a_running_process_is_a_note(world, operator):
    lose_a_right(world)
    report = world.report()
    assert not report["findings"]
    assert (
        "Deployment ops/acme lost the right to list/watch/create/update/patch statefulsets.apps" in report["notes"][0]
    )


def test_an_upgrade_that_narrows_the_role_is_not_even_a_note(world, clock, operator):
    lose_a_right(world)
    clock.advance(5)
    operator.controller.observe(operator.controller.record._replace(images=("acme:2",)), clock.now())
    assert world.report()["notes"] == []


def test_a_deleted_crd_becomes_the_cause_of_work_that_fails_after_it(world, clock, operator):
    grant(world, "ops", "acme", WIDGETS, LEASES, rule("acme.io", "gadgets"))
    served = dict(world.types.discovery.types)
    world.cache_of("gadgets.acme.io")
    world.types.discovered(Discovery(served, {}))
    report = world.report()
    assert (report["findings"], report["notes"][0][:35]) == ([], "The CRD gadgets.acme.io was deleted")
    clock.advance(120)
    six(world)
    assert [finding["kind"] for finding in world.report()["findings"]] == ["informer_not_syncing", "controller_failing"]
    assert [incident["name"] for incident in world.report()["incidents"]] == ["deployments/ops/acme"]


def test_a_type_whose_group_fails_is_not_called_deleted(world, operator):
    served = {type_: how for type_, how in world.types.discovery.types.items() if type_ != WIDGET}
    world.types.discovered(Discovery(served, {("acme.io", "v1"): False}))
    assert world.report()["notes"] == []


def test_writes_to_a_type_that_is_no_longer_served_are_forgotten(world, operator):
    world.controllers.status_writes |= {WIDGET: StatusWrites(), ResourceType("acme.io", "gadgets"): StatusWrites()}
    world.controllers.rejoin()
    assert list(world.controllers.status_writes) == [WIDGET]


def test_where_its_types_are_not_covered_its_work_is_said_not_to_be_seen(world, operator):
    assert "is not seen" not in Overview(world.vitals, None).text()
    sync = world.cache_of(str(WIDGET)).sync
    sync.synced, sync.failure = False, Failure(Reason.FORBIDDEN, "no")
    assert "The work of Deployment ops/acme is not seen" in Overview(world.vitals, None).text()


@pytest.mark.parametrize(
    ("status", "lags"),
    [
        ({"conditions": [{"observedGeneration": 1}]}, True),
        ({"conditions": [{"observedGeneration": 1}, {"observedGeneration": 2}]}, False),
        ({"conditions": [{"type": "Ready"}]}, False),
        ({"observedGeneration": 2, "conditions": [{"observedGeneration": 1}]}, False),
        ({"conditions": "none"}, False),
    ],
)
def test_a_status_lags_when_nothing_in_it_has_seen_the_last_change(status, lags):
    assert decoded({"metadata": {"generation": 2}, "status": status}, ReconciledObject).lags == lags
