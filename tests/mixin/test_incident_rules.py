"""The alerts on controllers, what every alert says of its incident, and which alert speaks for one."""

import pytest

from kube_vitals.model.text import parse_duration
from kube_vitals.signals import kinds
from lab import mixin
from tests.mixin import promtool
from tests.mixin.cases import OUTAGE, becomes, of_lease, of_type, of_webhook, of_workload
from tests.mixin.promtool import alert, between, described, ever_fired, firing, inputs, pod, series
from tests.mixin.published import ONSET, controller, deletion, incident, lease, member, webhook

OPERATOR = "deployments/operators/db"
WORKLOAD, LOCK, HOOK = of_workload("db"), of_lease("db"), of_webhook("db.io")
STUCK = {"namespace": "shop", "group": "", "resource": "pods", "finalizer": "db.io/backup"}
DOWN, EXPIRED = alert("ControllerDown", **WORKLOAD), alert("LeaseExpired", **LOCK)
BLOCKING = alert("WebhookBlocking", "critical", **HOOK)
FINALIZER = alert("FinalizerStuck", **of_type("pods", namespace="shop", finalizer="db.io/backup"))
PART = {"alertname": "KubeVitalsPartOfIncident"}


def run(published, checks):
    promtool.run(pod(inputs() + published), checks)


def muted(minute, *alerts):
    """A check that exactly these are spoken for."""
    parts = [
        labels | PART | {"alert": labels["alertname"], "severity": "none", "api_resource": ""} for labels in alerts
    ]
    return firing(minute, parts, only=PART)


def killed_operator(start=ONSET, end=float("inf")):
    when = between(start, end)
    return [
        *controller("db", "oom_killed", "loading", "secrets", when),
        *incident(OPERATOR, "controller_oom_killed", "deployments", "operators", "db", when),
        member(OPERATOR, 0, "none", when, **WORKLOAD),
    ]


def dead_lock(cause="certain", when=None, end=float("inf")):
    return [
        *lease("db", between(ONSET, end, "expired", "held")),
        member(OPERATOR, 1, cause, when or between(ONSET, end), **LOCK),
    ]


def test_the_mixins_defaults_are_the_findings_thresholds_and_severities():
    alerts = mixin.evaluate("mixin._config.kubeVitals.alerts")
    for name, threshold in kinds.THRESHOLDS.items():
        alert_name, setting = name.split(".")
        given = alerts[alert_name][setting]
        assert (parse_duration(given) if threshold.unit == "seconds" else given) == threshold.default, name
    for kind in kinds.ALL.values():
        assert not kind.alert or alerts[kind.alert]["severity"] == kind.severity
        assert not kind.page or alerts[kind.page]["severity"] == "critical"
    assert set(alerts) - {name for kind in kinds.ALL.values() for name in (kind.alert, kind.page)} == {"Blind", "Down"}


def test_a_controllers_alert_says_why_and_what_it_holds_up():
    held_up = [
        series("incident_held_up_objects", objects, incident=OPERATOR, effect=effect, api_resource=type_, name=name)
        for effect, type_, name, objects in (
            ("lock", "", "", 2),
            ("deletion", "ingresses.net.io", "", 3),
            ("namespace", "", "shop", 1),
        )
    ]
    memory = [
        series("controller_load_bytes", 287 * 2**20, **WORKLOAD, group="", resource="secrets"),
        series("controller_memory_needed_bytes", 600 * 2**20, **WORKLOAD, bound="low"),
        series("controller_memory_needed_bytes", 1.2 * 2**30, **WORKLOAD, bound="high"),
    ]
    description = (
        "Deployment operators/db is killed for memory while it loads secrets."
        "\n6 restarts, the last 25s after start."
        "\nLimit 400Mi; it loads 287Mi of secrets; it needs about 600Mi to 1.2Gi."
        "\nHolds up: 3 ingresses.net.io in deletion; 2 leader locks; namespace shop."
        "\nFix: raise the limit, or have the controller filter its informer for that type."
        "\nNext: kubectl describe pod db-5d8-4nh -n operators"
    )
    run(killed_operator() + held_up + memory, [described(15, DOWN, description)])


@pytest.mark.parametrize(("cause", "opening"), [("certain", "Root cause"), ("likely", "Likely root cause")])
def test_an_effects_alert_names_the_controller_and_its_pod(cause, opening):
    description = (
        "The lease operators/db has expired and nobody has taken it over. Unless it was uninstalled, its controller "
        f"is down and reconciles nothing.\n{opening}: Deployment operators/db is killed for memory while it loads "
        "secrets.\nNext: kubectl describe pod db-5d8-4nh -n operators"
    )
    run(killed_operator() + dead_lock(cause), [described(20, EXPIRED, description)])


def test_every_kind_of_root_is_put_into_words():
    published = [one for name in kinds.ALL for one in incident(name, name, "deployments", "ops", "x")]
    stories = "incident:kubevitals_incident_info:story"
    always_roots = "|".join(kind.name for kind in kinds.ALL.values() if kind.only_as_cause)
    checks = [
        promtool.returns(f'count({stories}{{story!~".*[|].*"}})', 1, [({}, len(kinds.ALL))]),
        promtool.returns(f'{stories}{{incident=~"{always_roots}", story=~".* is in trouble"}}', 1, []),
        promtool.returns(
            f'max by (story) ({stories}{{incident="controller_scaled_to_zero"}})',
            1,
            [({"story": "Deployment ops/x is scaled to zero"}, 1)],
        ),
    ]
    run(published, checks)


def test_the_first_alert_speaks_for_those_that_begin_later():
    stuck = [*deletion("pods", "shop", "db.io/backup", age=-600), member(OPERATOR, 2, "likely", between(15), **STUCK)]
    checks = [
        muted(14),
        firing(15, [DOWN], only={"severity": "warning"}),
        muted(15, EXPIRED),
        firing(80, [DOWN, EXPIRED, FINALIZER], only={"severity": "warning"}),
        muted(80, EXPIRED, FINALIZER),
    ]
    run(killed_operator() + dead_lock() + stuck, checks)


def test_an_effect_that_was_sent_first_goes_on_speaking_when_its_cause_is_found():
    run(killed_operator(start=30) + dead_lock(when=between(30)), [muted(29), muted(31, DOWN), muted(40, DOWN)])


def test_a_page_speaks_though_a_warning_came_first():
    errors = promtool.rising(12, 30)
    hook = [*webhook("db.io", calls=errors, blocked=errors), member(OPERATOR, 1, "certain", between(30), **HOOK)]
    run(killed_operator() + hook, [muted(34), firing(35, [BLOCKING], only={"severity": "critical"}), muted(35, DOWN)])


def test_two_incidents_never_mute_each_other():
    other = [*lease("db", becomes("expired")), member("leases/operators/db", 0, "none", between(ONSET), **LOCK)]
    run(killed_operator() + other, [ever_fired(40, [DOWN, EXPIRED])])


def test_a_cause_that_flaps_restarts_no_for_and_never_mutes_the_speaker():
    linked = lambda minute: 1 if minute >= ONSET and minute % 6 < 3 else None  # noqa: E731
    alone = member("leases/operators/db", 0, "none", lambda minute: None if linked(minute) else 1, **LOCK)
    checks = [firing(20, [DOWN, EXPIRED], only={"severity": "warning"}), *(muted(at, EXPIRED) for at in range(20, 40))]
    run([*killed_operator(), *dead_lock(when=linked), alone], checks)


def test_effects_stay_muted_while_they_linger_after_a_repair():
    stuck = [
        *deletion("pods", "shop", "db.io/backup", age=2000, end=42),
        member(OPERATOR, 1, "likely", between(15, 42), **STUCK),
    ]
    checks = [firing(44, [FINALIZER], only={"severity": "warning"}), muted(44, FINALIZER), firing(46, [])]
    run(killed_operator(end=40) + stuck, checks)


def test_an_effect_that_outlasts_its_cause_is_heard_in_the_end():
    alone = member("leases/operators/db", 0, "none", between(30), **LOCK)
    checks = [muted(33, EXPIRED), firing(40, [EXPIRED])]
    run([*killed_operator(end=30), *dead_lock(when=between(ONSET, 30)), alone], checks)


def test_an_alert_that_alertmanager_mutes_anyway_does_not_speak():
    published = [
        *lease("db", between(30, value="expired", otherwise="held"), latency=4),
        member("leases/operators/db", 0, "none", between(ONSET), **LOCK),
    ]
    run(published, [muted(35, EXPIRED), firing(50, [EXPIRED, alert("LeaseRenewSlow", **LOCK)])])


def test_of_alike_alerts_that_begin_together_one_speaks():
    names = ["a.io", "b.io", "c.io"]
    published = [one for name in names for one in webhook(name, calls=OUTAGE, blocked=OUTAGE)]
    published += [
        member("services/hooks/hook", n, "none", between(ONSET), **of_webhook(name)) for n, name in enumerate(names)
    ]
    run(published, [muted(15, *(alert("WebhookBlocking", **of_webhook(name)) for name in names[1:]))])


def test_replicas_and_a_restart_change_nothing_and_clusters_stay_apart():
    published = inputs() + killed_operator() + dead_lock()
    scraped = [
        *pod(published, "a", end=22, cluster="east"),
        *pod(published, "b", start=5, cluster="east"),
        *pod(published, "c", down=(25,), cluster="north"),
        *pod(inputs() + dead_lock(), "d", cluster="west"),
    ]
    expected = [EXPIRED | {"cluster": cluster} for cluster in ("east", "north")]
    promtool.run(scraped, [muted(minute, *expected) for minute in range(16, 36)])


def test_one_url_gives_links_to_the_runbook_and_to_the_incident():
    rules = mixin.rules({"exporterURL": "https://vitals.example.com/"})
    check = described(20, EXPIRED, "", rules)
    annotations = check["exp_alerts"][0]["exp_annotations"]
    assert annotations["runbook_url"] == "https://vitals.example.com/runbooks#kubevitalsleaseexpired"
    annotations["incident_url"] = "https://vitals.example.com/incidents/deployments/operators/db"
    del annotations["description"], promtool.alerts_in(rules)["KubeVitalsLeaseExpired"]["annotations"]["description"]
    promtool.run(pod(inputs() + dead_lock()), [check], rules)
