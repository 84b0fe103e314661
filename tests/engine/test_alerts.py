import pytest

from kube_vitals import flags
from kube_vitals.engine import alerts
from kube_vitals.model.errors import UsageError
from kube_vitals.model.sync import Failure, Reason
from lab.incidents.controllers import rule
from tests.operators import FakeOperator
from tests.world import World


def published(world, metric="alert_since_timestamp_seconds"):
    return [labels for labels, _ in world.scrape().series(metric)]


def dead_operator(world):
    operator = FakeOperator(world).crash_loop(reason="OOMKilled")
    world.clock.advance(600)
    world.lock("ops/acme", holder=f"{operator.pod_name}_1", age=600)
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/clean", age=400)
    operator.has(operator.pod(waiting="CrashLoopBackOff", restarts=6, last=(30, 5, {"reason": "OOMKilled"})))


def test_nothing_is_published_while_all_is_well_or_before_the_exporter_is_ready(world):
    FakeOperator(world)
    assert published(world) == published(world, "alert_text") == []
    dead_operator(world)
    assert published(world)
    world.vitals.ready = lambda: False
    assert published(world) == []


def test_every_alert_of_an_incident_begins_with_its_root_and_the_roots_comes_first(world):
    dead_operator(world)
    (incident,) = world.report()["incidents"]
    root, scrape = world.report()["findings"][0], world.scrape()
    assert scrape.value("alert_position", alert="ControllerDown", incident=incident["name"]) == 0
    texts = {labels["alert"]: labels for labels, _ in scrape.series("alert_text")}
    assert set(texts) == {"ControllerDown", "LeaseExpired", "FinalizerStuck"}
    assert {(t["title"], t["fix"], t["next"]) for t in texts.values()} == {
        (root["summary"], "Give it a memory request.", root["next_step"])
    }
    assert "cause" not in texts["ControllerDown"]
    assert texts["LeaseExpired"]["cause"].startswith("As a result: Leader lock ops/acme has expired")
    assert texts["FinalizerStuck"]["cause"].startswith("Likely as a result: widgets.acme.io shop/w is held")


def test_the_words_do_not_change_as_time_passes_or_as_one_more_object_sticks(world):
    dead_operator(world)
    for number in range(20):
        world.terminating("gadgets.other.io", "shop", f"g{number:02}", "other.io/clean")
    before = world.scrape().series("alert_text")
    world.clock.advance(777)
    world.terminating("gadgets.other.io", "shop", "g99", "other.io/clean")
    assert world.scrape().series("alert_text") == before


def test_objects_that_share_an_alert_give_it_the_time_of_the_oldest(world):
    for name, age in (("young", 400), ("old", 9000)):
        world.terminating("widgets.acme.io", "shop", name, "acme.io/clean", age=age)
    ((labels, since),) = world.scrape().series("alert_since_timestamp_seconds")
    assert since == world.clock.now() - 9000
    assert labels == {
        "alert": "FinalizerStuck",
        "incident": "finalizers/acme.io/clean",
        "namespace": "shop",
        "group": "acme.io",
        "resource": "widgets",
        "api_resource": "widgets.acme.io",
        "finalizer": "acme.io/clean",
    }


def test_owner_labels_come_from_the_alerts_own_workload_or_else_its_namespace(clock):
    world = World(clock, owner_labels={"team": "team", "acme_io_tier": "acme.io/tier"})
    for name, team in (("ops", "platform"), ("shop", "retail")):
        world.namespace({"metadata": {"name": name, "labels": {"team": team, "acme.io/tier": "1"}}})
    dead_operator(world)
    (controller,) = world.controllers.controllers()
    controller.record = controller.record._replace(labels=(("team", "widgets"),))
    assert {labels["alert"]: (labels["team"], labels["acme_io_tier"]) for labels in published(world)} == {
        "ControllerDown": ("widgets", "1"),
        "LeaseExpired": ("platform", "1"),
        "FinalizerStuck": ("retail", "1"),
    }
    assert published(world, "namespace_owner_info") == [{"namespace": "ops", "team": "platform", "acme_io_tier": "1"}]


@pytest.mark.parametrize("given", ["namespace", "severity", "9lives", "a b", "a.b,a-b"])
def test_an_owner_label_that_would_clash_or_is_no_label_is_refused(given):
    with pytest.raises(UsageError, match="--owner-labels"):
        flags.settings_of(vars(flags.parser().parse_args(["serve", f"--owner-labels={given}"])))


def test_incidents_share_the_cap_and_one_that_gets_no_alert_is_blindness(world, monkeypatch):
    monkeypatch.setattr(alerts, "MAX_ALERTS", 4)
    for finalizer in "ab":
        for namespace in range(5):
            world.terminating("widgets.acme.io", f"n{namespace}", finalizer, f"acme.io/{finalizer}")
    scrape = world.scrape()
    assert sorted(labels["finalizer"][-1] for labels in published(world)) == ["a", "a", "b", "b"]
    assert scrape.value("series_dropped", metric="kubevitals_alert_since_timestamp_seconds") == 6
    assert scrape.value("input_up", input="diagnosis") is None
    monkeypatch.setattr(alerts, "MAX_ALERTS", 1)
    assert world.scrape().value("input_up", input="diagnosis") == 0


def test_a_controller_whose_whole_group_is_forbidden_names_the_value_to_add(world):
    FakeOperator(world)
    FakeOperator(world, "ops/client", rules=[rule("acme.io", "widgets")])
    for type_ in ("widgets.acme.io", "vaults.acme.io"):
        world.cache_of(type_)
    world.cache_of("vaults.acme.io").sync.failure = Failure(Reason.FORBIDDEN, "")
    assert published(world) == []
    world.cache_of("widgets.acme.io").sync.failure = Failure(Reason.FORBIDDEN, "")
    (words,) = published(world, "alert_text")
    assert (words["alert"], words["workload"]) == ("TypesNotCovered", "acme")
    assert "acme.io to the chart value rbac.apiGroups" in words["fix"]
    assert world.report()["findings"] == []
