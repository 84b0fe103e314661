"""One alert for each incident, and none lost. Times are minutes, and each alert is (name, start, end)."""

import copy

import pytest

from lab import mixin
from tests.mixin.promtool import Pod, run, spans, wait
from tests.mixin.troubles import Operator, Webhook, sighted_world

KILLED = "Deployment ops/acme is killed for memory"


def outage(world, namespace="ops", team=""):
    operator = Operator(world, namespace, team).dies()
    operator.lock = operator.loses_its_lock()
    return operator


def test_a_healthy_operator_and_a_busy_webhook_raise_nothing(world, pod):
    Operator(world)
    wait(20, pod, each_step=Webhook(world).calls(ok=100))
    assert run(pod) == []


def test_the_root_fires_alone_and_effects_that_end_just_after_it_are_never_sent(world, pod):
    operator = outage(world)
    wait(20, pod)
    assert world.scrape().active("alert_since_timestamp_seconds", "alert") == {"ControllerDown", "LeaseExpired"}
    operator.recovers()
    wait(2, pod)
    operator.lock.delete()
    wait(15, pod)
    assert spans(run(pod)) == [("ControllerDown", 5.5, 23.5)]


def test_of_equals_that_fall_due_together_the_roots_fires(world, pod):
    outage(world).loses_its_lock("another")
    wait(12, pod)
    rules = mixin.rules({"alerts": {"LeaseExpired": {"for": "5m"}}})
    assert spans(run(pod, rules=rules)) == [("ControllerDown", 5.5, None)]


def test_an_effect_that_outlives_the_alert_that_fired_then_fires(world, pod):
    operator = outage(world)
    wait(12, pod)
    operator.recovers()
    wait(15, pod)
    root, effect = run(pod)
    assert spans([root, effect]) == [("ControllerDown", 5.5, 15.5), ("LeaseExpired", 22.5, None)]
    assert effect.annotations[0]["summary"].startswith("Leader lock ops/acme has expired")


def test_an_alert_goes_on_firing_when_its_cause_is_found_and_then_names_it(clock, world, pod):
    world.lock("ops/acme", age=20)
    outage(with_controllers := sighted_world(clock))
    wait(12, pod)
    pod.world = with_controllers
    wait(10, pod)
    (fired,) = run(pod)
    assert spans([fired]) == [("LeaseExpired", 10.5, None)]
    assert fired.annotations[0]["summary"] != fired.annotations[-1]["summary"] == KILLED


def test_a_graver_newcomer_fires_too_and_ends_nothing(world, pod):
    webhook = Webhook(world)
    webhook.loses_its_endpoints()
    wait(12, pod, each_step=webhook.calls())
    wait(8, pod, each_step=webhook.calls(blocked=5))
    assert spans(run(pod), "severity") == [
        ("WebhookUnavailable", "warning", 10.5, None),
        ("WebhookBlocking", "critical", 15.5, None),
    ]


def test_new_words_restart_no_wait(world, pod):
    operator = Operator(world)
    for reason in ("OOMKilled", "Error") * 3:
        operator.dies(reason)
        wait(2, pod)
    (fired,) = run(pod)
    assert spans([fired]) == [("ControllerDown", 5.5, None)]
    assert {said["summary"] for said in fired.annotations} == {KILLED, "Deployment ops/acme keeps crashing"}


def test_a_root_that_flickers_does_not_delay_its_effect(world, pod):
    operator = outage(world)
    for _ in range(5):
        operator.dies()
        wait(3, pod)
        operator.recovers()
        wait(1, pod)
    assert spans(run(pod)) == [("LeaseExpired", 10.5, None)]


def test_a_root_that_flickers_after_it_fired_is_sent_once(world, pod):
    operator = outage(world)
    wait(6, pod)
    for _ in range(5):
        operator.recovers()
        wait(2, pod)
        operator.dies()
        wait(2, pod)
    assert spans(run(pod)) == [("ControllerDown", 5.5, None)]


@pytest.mark.parametrize(
    "settings", [{"alerts": {"ControllerDown": {"enabled": False}}}, {"ignoredNamespaces": ["op.*"]}], ids=str
)
def test_a_root_that_may_not_fire_leaves_its_effect_to_name_it(world, pod, settings):
    Operator(world).dies().leaves_a_widget(age=0)
    wait(16, pod)
    sooner = {"FinalizerStuck": {"overdue": "10m"}}
    (fired,) = run(pod, rules=mixin.rules(settings | {"alerts": sooner | settings.get("alerts", {})}))
    assert spans([fired], "namespace") == [("FinalizerStuck", "shop", 14, None)]
    assert fired.annotations[0]["summary"] == KILLED


def test_two_teams_outages_are_two_alerts_each_on_time(world, pod):
    outage(world, "ops", team="platform")
    wait(3, pod)
    outage(world, "ml", team="research")
    wait(15, pod)
    assert spans(run(pod), "namespace", "team") == [
        ("ControllerDown", "ops", "platform", 5.5, None),
        ("ControllerDown", "ml", "research", 8.5, None),
    ]


def test_incidents_of_the_same_name_in_two_clusters_stay_apart(clock):
    east, west, well = pods = [Pod(sighted_world(clock), cluster=name) for name in ("east", "west", "well")]
    Operator(well.world)
    outage(east.world)
    wait(7, *pods)
    outage(west.world)
    wait(12, *pods)
    fired = run(*pods)
    assert spans(fired, "cluster") == [("ControllerDown", "east", 5.5, None), ("ControllerDown", "west", 12.5, None)]
    assert "\nCluster: west\n" in fired[1].annotations[0]["description"]


@pytest.mark.parametrize("minute", [3, 8], ids=["while it waits", "while it fires"])
@pytest.mark.parametrize("replaced", [False, True], ids=["in place", "as a new pod"])
def test_a_restart_of_the_only_exporter_changes_nothing(clock, world, pod, minute, replaced):
    outage(world)
    wait(minute, pod)
    pod.answers = False
    wait(0.5, pod)
    successor = Pod(sighted_world(clock), instance="b") if replaced else pod
    successor.restart(sighted_world(clock))
    successor.answers, successor.world.vitals.ready = True, lambda: False
    wait(0.5, successor)
    outage(successor.world)
    successor.world.vitals.ready = lambda: True
    wait(15, successor)
    assert spans(run(pod, successor)) == [("ControllerDown", 5.5, None)]


def test_two_exporters_that_disagree_give_one_alert(clock, world, pod):
    other = Pod(sighted_world(clock), instance="b")
    outage(world)
    other.world.lock("ops/acme", age=20)
    wait(15, other, pod)
    assert spans(run(pod, other)) == [("ControllerDown", 5.5, None)]


def test_two_prometheus_replicas_send_one_alert_each_and_at_worst_not_the_same(world, pod):
    outage(world)
    wait(25, pod)

    def replica(missed):
        seen = copy.copy(pod)
        seen.samples = {
            series: {step: value for step, value in at.items() if not missed(dict(series), step)}
            for series, at in pod.samples.items()
        }
        return run(seen)

    (first,), (started_late,) = run(pod), replica(lambda _, step: step < 7)
    assert (started_late.labels, started_late.annotations[0]) == (first.labels, first.annotations[0])
    (saw_the_root_late,) = replica(lambda labels, step: "workload" in labels and step < 14)
    assert (saw_the_root_late.name, saw_the_root_late.annotations[0]["summary"]) == ("LeaseExpired", KILLED)


def test_an_alert_whose_severity_has_no_rank_fires_beside_the_others(world, pod):
    outage(world)
    wait(12, pod)
    rules = mixin.rules({"alerts": {"ControllerDown": {"severity": "p2"}}})
    assert spans(run(pod, rules=rules)) == [("ControllerDown", 5.5, None), ("LeaseExpired", 10.5, None)]
