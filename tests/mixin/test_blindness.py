"""The alerts about kube-vitals itself: silence must never look like health."""

import pytest

from kube_vitals import assembly
from kube_vitals.model.sync import Failure, Reason
from lab import mixin
from tests.mixin.promtool import Pod, run, spans, wait
from tests.mixin.troubles import sighted_world


def blind_to_leases(clock, **target):
    pod = Pod(sighted_world(clock), **target)
    for feed in pod.world.leases.feeds.values():
        feed.cache.sync.synced = False
    return pod


def test_a_lost_input_is_named(clock):
    wait(6, pod := blind_to_leases(clock))
    (fired,) = run(pod)
    assert spans([fired], "input") == [("Blind", "leases", 5, None)]
    assert fired.annotations[0]["description"].startswith("kube-vitals is blind to leases. A controller could lose")


def test_an_unreachable_api_server_is_one_alert(clock):
    pod = blind_to_leases(clock)
    pod.world.vitals.note_outage(Failure(Reason.UNAVAILABLE, ""))
    wait(6, pod)
    assert spans(run(pod), "input") == [("Blind", "discovery", 5, None)]


def test_a_replica_stands_in_for_another_and_a_shard_does_not(clock):
    down = Pod(sighted_world(clock), instance="c", cluster="west")
    down.answers = False
    well = [Pod(sighted_world(clock), cluster=cluster) for cluster in ("east", "west")]
    wait(6, *(pods := [*well, blind_to_leases(clock, instance="b", cluster="east"), down]))
    assert run(*pods) == []
    fired = run(*pods, rules=mixin.rules({"sharded": True}))
    assert spans(fired, "cluster") == [("Blind", "east", 5, None), ("Down", "west", 5, None)]


def test_a_pod_that_is_down_with_the_only_copy_of_an_input_is_noticed(clock, pod):
    other = Pod(sighted_world(clock, collectors=set(pod.world.vitals.settings.collectors) - {"leases"}), instance="b")
    wait(1, pod, other)
    pod.answers = False
    wait(6, pod, other)
    assert [one.labels["input"] for one in run(pod, other)] == ["leases"]


def test_a_target_whose_metrics_are_dropped_is_blind(pod):
    wait(6, pod)
    pod.samples = {series: at for series, at in pod.samples.items() if ("__name__", "up") in series}
    assert spans(run(pod), "input") == [("Blind", "all", 5, None)]


def test_an_exporter_that_was_never_scraped_is_down(world):
    wait(6, pod := Pod(world, job="another"))
    assert spans(run(pod)) == [("Down", 5, None)]


def test_a_cluster_that_vanishes_is_missed_for_a_while_and_an_expected_one_for_ever(world):
    pods = [Pod(world, cluster=name) for name in ("well", "east", "retired")]
    wait(2, *pods)
    wait(14, pods[0])
    rules = mixin.rules({"alerts": {"Down": {"forgetAfter": "10m15s", "expectedClusters": ["east"]}}})
    assert spans(run(*pods, rules=rules), "cluster") == [("Down", "east", 7, None), ("Down", "retired", 7, 12)]


@pytest.mark.parametrize(("in_exporter", "names"), [({}, ["WebhookSlow.minCalls"]), ({"WebhookSlow.minCalls": 9}, [])])
def test_a_threshold_that_is_set_only_in_the_mixin_is_named(clock, in_exporter, names):
    wait(6, pod := Pod(sighted_world(clock, thresholds=in_exporter | {"WebhookBlocking.minErrors": 7})))
    fired = run(pod, rules=mixin.rules({"alerts": {"WebhookSlow": {"minCalls": 9}}}))
    assert [(one.labels["input"], one.labels["name"]) for one in fired] == [("threshold", name) for name in names]


def test_an_overdue_that_the_exporter_cannot_meet_is_named(pod):
    wait(6, pod)
    (fired,) = run(pod, rules=mixin.rules({"alerts": {"NamespaceStuck": {"overdue": "1m"}}}))
    assert "before 5m 0s. Lower its --stuck-after" in fired.annotations[0]["description"]


@pytest.mark.parametrize("unknown", [{"ControllerDown"}, set(assembly.ALERTS)], ids=["one", "all"])
def test_rules_that_are_newer_than_their_exporter_say_so(pod, unknown):
    wait(6, pod)
    pod.samples = {series: at for series, at in pod.samples.items() if dict(series).get("alert") not in unknown}
    (fired,) = run(pod)
    assert fired.annotations[0]["summary"] == "kube-vitals is older than its alerting rules"
