"""What the panels say of a cluster that is healthy, troubled or unseen."""

import pytest

from lab import mixin
from tests.mixin import promtool
from tests.mixin.cases import HARMLESS, TROUBLES
from tests.mixin.grafana import NONE_ROW, PANELS, UNSEEN_ROW, UNSEEN_STAT, first_query, interpolated
from tests.mixin.promtool import Series, pod, returns, rising, series
from tests.mixin.published import controller, deletion, incident, informer, lease, webhook

TILES = [f"overview/{signal} problems" for signal in ("Controller", "Informer", "Lease", "Webhook", "Finalizer")]
INPUTS = sorted({*promtool.INPUTS, "controllers"})


def inputs(**values):
    return [series("input_up", values.get(name, 1), input=name) for name in INPUTS]


QUIET = inputs() + informer("pods")


def shows(panel, value, minute=3, **selection):
    return returns(first_query(panel, **selection), minute, [({}, value)])


def lists(panel, rows, minute=3, **selection):
    return returns(first_query(panel, **selection), minute, rows)


def why(text, panel="overview/What is unseen", column="Why"):
    """The value that a table's column shows as `text`."""
    override = next(o for o in PANELS[panel]["fieldConfig"]["overrides"] if o["matcher"]["options"] == column)
    names = next(entry["value"][0]["options"] for entry in override["properties"] if entry["id"] == "mappings")
    return next(int(value) for value, name in names.items() if name["text"] == text)


def test_a_healthy_cluster_is_green_and_says_so():
    leftovers = [HARMLESS[name] for name in ("released lease", "abandoned lease", "policy denies everything")]
    checks = [
        *(shows(tile, 0) for tile in [*TILES, "overview/Inputs down"]),
        lists("overview/What is wrong", [({"object": "Nothing is wrong in what can be seen"}, NONE_ROW)]),
        lists("overview/Incidents", [({"story": "No incident in what can be seen"}, NONE_ROW)]),
        lists("overview/What is unseen", [({"what": "Everything is covered"}, NONE_ROW)]),
        lists("overview/Alerts firing", [({"alertname": "No alert is firing"}, NONE_ROW)]),
        lists("finalizers/Overdue objects, by finalizer", [({"line": "none"}, 0)]),
        shows("leases/Released or abandoned", 2),
    ]
    promtool.run(pod(QUIET + [one for published in leftovers for one in published]), checks)


@pytest.mark.parametrize(
    "scraped",
    [
        pod([], job="another")[:1],
        pod(QUIET, end=2),
        pod([*inputs(**dict.fromkeys(INPUTS, 0)), *informer("pods")[:1]]),
    ],
    ids=["no exporter", "exporter gone", "every input down"],
)
def test_no_panel_looks_healthy_while_blind(scraped):
    checks = []
    for name, panel in PANELS.items():
        query = first_query(name)
        if "Alerts" in name or name in ("overview/What is unseen", "overview/Inputs down"):
            continue
        if panel["type"] == "timeseries":
            checks.append(returns(query, 3, []))
        elif panel["type"] == "table":
            checks.append(returns(f"max(abs({query}))", 3, [({}, UNSEEN_ROW)]))
        elif name != "informers/Types watched":
            checks.append(shows(name, UNSEEN_STAT))
    checks.append(returns(f"({first_query('overview/Inputs down')}) == 0", 3, []))
    checks.append(returns(f"({first_query('overview/What is unseen')}) == {NONE_ROW}", 3, []))
    promtool.run(scraped, checks)


def test_one_silent_cluster_of_several_is_not_green_unless_deselected():
    scraped = pod(QUIET, cluster="east") + pod(QUIET, end=2, cluster="west")
    checks = [
        *(shows(tile, UNSEEN_STAT) for tile in TILES),
        *(shows(tile, 0, cluster="east") for tile in TILES),
        lists("overview/What is unseen", [({"cluster": "west", "what": "Everything"}, why("Exporter down"))]),
    ]
    promtool.run(scraped, checks)


def test_every_kind_of_gap_is_listed():
    switched_on = [one for one in inputs(leases=0) if one.labels["input"] != "audit"]
    published = [*switched_on, *HARMLESS["type that RBAC keeps from the exporter"]]
    published.append(series("inflight_apiservers_read", 0))
    published.append(series("series_dropped", 7, metric="kubevitals_finalizer_objects"))
    scraped = pod(published, "a") + pod([series("input_up", 0, input="webhooks")], "b") + pod([], "c", down=range(9))
    rows = {
        "Leases": "Input down",
        "Exporter c": "Pod down",
        "Webhook configurations": "Down in one pod",
        "Part of finalizer_objects": "Capped",
        "Audit stream (optional)": "Switched off",
        "Controllers' syncs in flight": "Not covered",
        "secrets": "No permission",
    }
    checks = [
        lists("overview/What is unseen", [({"what": what}, why(text)) for what, text in rows.items()]),
        *(shows(tile, UNSEEN_STAT if "Lease" in tile else 0) for tile in TILES),
        shows("informers/Types without permission", 1),
        shows("overview/Inputs down", 1),
    ]
    promtool.run(scraped, checks)


def test_the_overview_counts_each_troubled_object_once_with_replicas_and_clusters():
    published = inputs() + [one for trouble in TROUBLES.values() for one in trouble.published]
    scraped = pod(published, "a", cluster="east") + pod(published, "b", cluster="east") + pod(QUIET, cluster="west")

    def troubles(*words):
        found = [trouble for trouble in TROUBLES.values() if any(word in trouble.alert for word in words)]
        return len([trouble for trouble in found if trouble.severity != "info"])

    expected = [troubles("Controller", "DeadPod"), troubles("Informer", "APIGroup"), troubles("Lease", "Leader")]
    expected += [troubles("Webhook", "Policy"), troubles("Stuck")]
    blocking = {"cluster": "east", "object": "orphan.io", "problem": "Blocking requests", "signal": "webhooks"}
    findings = first_query("overview/What is wrong")
    checks = [
        *(shows(tile, count, 40) for tile, count in zip(TILES, expected, strict=True)),
        *(shows(tile, 0, 40, cluster="west") for tile in TILES),
        returns(f"count({findings})", 40, [({}, len(TROUBLES))]),
        returns(
            f'({findings}) and on (object) label_replace(vector(1), "object", "orphan.io", "", "")', 40, [(blocking, 3)]
        ),
        shows("webhooks/Blocked workloads", 5, 40),
        shows("finalizers/Overdue objects", 4000 + 6, 40),
        shows("leases/Expired or missing", 3, 40),
        # Every other query at least evaluates.
        *(
            returns(f"({interpolated(target['expr'])}) > +Inf", 40, [])
            for panel in PANELS.values()
            for target in panel["targets"]
        ),
    ]
    promtool.run(scraped, checks)


def test_the_namespace_variable_keeps_what_is_cluster_wide():
    published = [
        *QUIET,
        *(one for namespace in ("shop", "blog", "") for one in deletion("things.lab.io", namespace, "x", age=9000)),
        *lease("a", "expired", namespace="blog"),
    ]
    checks = [
        shows("overview/Finalizer problems", 2, namespace="shop"),
        shows("overview/Lease problems", 0, namespace="shop"),
        shows("overview/Lease problems", 1, namespace="(shop|blog)"),
    ]
    promtool.run(pod(published), checks)


def test_each_thing_that_holds_a_namespace_has_its_column():
    reasons = ("discovery", "content_failure", "finalizers_remaining", "content_remaining")
    published = [one for name in reasons for one in deletion("namespaces", name, "kubernetes", name)]
    published += [series("namespace_deletion_blocked", 1, namespace=name, reason=name) for name in reasons]
    columns = PANELS["finalizers/What holds each namespace"]["targets"][1:]
    checks = [
        returns(interpolated(column["expr"]), 1, [({"namespace": name}, 1)])
        for name, column in zip(reasons, columns, strict=True)
    ]
    promtool.run(pod(QUIET + published), checks)


def test_a_relist_storm_is_drawn_once_with_replicas():
    storm = [series("informer_syncs_total", rising(2), source="audit", controller="looping", group="", resource="pods")]
    line = lists("informers/Syncs per hour", [({"line": "looping · pods"}, 120)])
    promtool.run(pod(QUIET + storm, "a") + pod(QUIET + storm, "b"), [line])


def test_an_alert_from_rules_with_other_thresholds_is_never_beside_a_green_tile():
    impatient = mixin.rules({"alerts": {"FinalizerStuck": {"overdue": "1m", "for": "1m"}}})
    scraped = pod(QUIET + deletion("things.lab.io", "shop", "x", age=60))
    promtool.run(scraped, [shows("overview/Finalizer problems", 0)])
    promtool.run(scraped, [shows("overview/Finalizer problems", 1)], impatient)


def test_a_service_account_is_shown_by_namespace_and_name():
    slow = informer("secrets", "system:serviceaccount:net:controller", duration=90)
    finding = {"object": "net/controller: secrets", "problem": "Slow to sync", "signal": "informers"}
    row = {"controller": "net/controller", "api_resource": "secrets", "source": "audit"}
    checks = [lists("overview/What is wrong", [(finding, 2)]), lists("informers/Slowest syncs", [(row, 90)])]
    promtool.run(pod(inputs() + slow), checks)


NO_RULES = {"groups": []}


def workload(name):
    return {"namespace": "operators", "workload_kind": "Deployment", "workload": name}


def column(panel, index, **selection):
    return interpolated(PANELS[panel]["targets"][index]["expr"], **selection)


def test_an_incident_shows_its_cause_its_age_and_what_it_holds_up_with_no_rules():
    def finding(name, severity, since):
        about = dict.fromkeys(("kind", "group", "resource", "namespace", "name"), "x")
        return series("finding_since_timestamp_seconds", since, id=name, incident="net", severity=severity, **about)

    published = [
        *QUIET,
        *controller("net", "oom_killed", "loading", "secrets", lambda _: 1),
        *incident("net", "controller_oom_killed", "deployments", "operators", "net"),
        *incident("capped", "lease_expired", "leases", "shop", "lock"),
        finding("root", "warning", 30),
        finding("effect", "critical", 100),
        series("incident_held_up_objects", 4, incident="net", effect="deletion", api_resource="routes.io", name=""),
        series("incident_held_up_objects", 1, incident="net", effect="webhook", api_resource="", name="net.io"),
    ]
    incidents = [
        ({"incident": "net", "story": "Deployment operators/net is killed for memory while it loads secrets"}, 150),
        ({"incident": "capped", "story": "the lock shop/lock has no leader"}, 0),
    ]
    held_up = [
        ({"incident": "net", "effect": "deletion", "what": "routes.io"}, 4),
        ({"incident": "net", "effect": "webhook", "what": "net.io"}, 1),
    ]
    critical = why("critical", "overview/Incidents", "Severity")
    checks = [
        lists("overview/Incidents", incidents, namespace="elsewhere"),
        returns(column("overview/Incidents", 1), 3, [({"incident": "net"}, critical)]),
        returns(column("overview/Incidents", 2), 3, [({"incident": "net"}, 5)]),
        lists("overview/What is held up", held_up),
    ]
    promtool.run(pod(published, "a") + pod(published, "b"), checks, NO_RULES)


def test_the_controllers_dashboard_shows_one_workload_and_what_depends_on_it():
    published = [one for one in QUIET if one.labels.get("input") != "audit"] + [series("inflight_apiservers_read", 1)]
    for name, state, reason in (("net", "oom_killed", "memory"), ("other", "starting", "")):
        own = workload(name)
        published += [
            *controller(name, state, reason, when=lambda _: 1),
            series("controller_restarts_total", rising(1), **own, reason="oom_killed"),
            series("controller_load_bytes", 200, **own, group="", resource="secrets"),
            series("controller_memory_needed_bytes", 500, **own, bound="high"),
            series("controller_lock_info", 1, **own, lock_namespace="locks", lease=name, lock="lease"),
            series("controller_webhook_info", 1, **own, webhook=f"{name}.io", phase="validating"),
            *lease(name, "expired", namespace="locks"),
            *webhook(f"{name}.io", problems={"no_endpoints": 1}),
            *informer("secrets", f"system:serviceaccount:operators:{name}", "inflight", unsynced=(0, 9)),
        ]
    chosen, net = {"namespace": "operators", "workload": "net"}, {"name": "operators/net"}

    def row(panel, labels, state):
        return lists(f"controllers/{panel}", [(labels, why(state, f"controllers/{panel}", "State"))], **chosen)

    load = {"limit": 400 * 2**20, "needs (high)": 500, "loads secrets": 200}
    lines = [({"line": f"operators/net · {what}"}, size) for what, size in load.items()]
    checks = [
        row("State", workload("net"), "Down"),
        returns(
            column("controllers/State", 1, **chosen), 3, [(workload("net") | {"story": "is killed for memory"}, 1)]
        ),
        row("Syncs", {"controller": "operators/net", "api_resource": "secrets"}, "Loading or dying"),
        returns(f"count({column('controllers/Syncs', 1, **chosen)} == 0.1)", 3, [({}, 1)]),
        row("Locks", net | {"object": "locks/net"}, "No leader"),
        row("Webhooks", net | {"webhook": "net.io", "phase": "validating"}, "Unavailable"),
        lists("controllers/Restarts per hour, by reason", [({"line": "operators/net · oom_killed"}, 60)], **chosen),
        lists("controllers/Load against the memory limit", lines, **chosen),
        shows("controllers/Controllers", 2),
        shows("informers/Controllers seen", 2),
    ]
    promtool.run(pod(published, "a") + pod(published, "b"), checks, NO_RULES)


def test_the_helper_alert_is_not_listed():
    raised = [{"alert": f"KubeVitals{name}", "expr": "vector(1)"} for name in ("PartOfIncident", "LeaseExpired")]
    rules = {"groups": [{"name": "raised", "rules": raised}]}
    listed = f"count by (alertname) (({first_query('overview/Alerts firing')}) < {NONE_ROW})"
    promtool.run(pod(QUIET), [returns(listed, 3, [({"alertname": "KubeVitalsLeaseExpired"}, 1)])], rules)


def test_the_panels_that_the_demo_leaves_empty():
    lock = {"namespace": "operators", "lease": "a", "lock": "lease"}
    bucket = "kubevitals_audit_lease_renew_duration_seconds_bucket"
    published = [
        *QUIET,
        *informer("routes.io", "net", "inflight", unsynced=(0, 9), reason="timeout"),
        *deletion("namespaces", "old", "kubernetes", "old"),
        *(Series(bucket, lock | {"le": bound}, rising(20)) for bound in ("1", "+Inf")),
        series("audit_webhook_errors_total", rising(5), webhook="w.io", controller="net", cause="timeout"),
    ]
    queries = [
        column("informers/Informers that are not synced", 1),
        *map(first_query, ("finalizers/Terminating namespaces", "finalizers/What holds each namespace")),
        *map(first_query, ("informers/Failed attempts per hour", "leases/Time in the API server, 99th percentile")),
        first_query("webhooks/Who was hit, and why"),
    ]
    checks = [returns(f"count(({query}) > 0 < {NONE_ROW})", 3, [({}, 1)]) for query in queries]
    promtool.run(pod(published), checks, NO_RULES)
