"""What the panels say of a cluster that is healthy, sick or unseen: real exporter state, and a real Prometheus."""

import pytest

from lab import mixin
from tests.mixin.dashboard_clusters import END, NAME, recorded
from tests.mixin.grafana import PANELS, interpolated, mapped, panels_of, shown

TILES = [f"overview/{signal} problems" for signal in ("Controller", "Informer", "Lease", "Webhook", "Finalizer")]
LOADING = "Deployment apps/operator is killed for memory while it loads secrets"
KILLED = "Deployment ops/widgets is killed for memory"
CRASHING = "Deployment hooks/policy keeps crashing"


class Viewer:
    def __init__(self, prometheus, sick):
        self._prometheus, self.sick = prometheus, sick

    def answers(self, panel, cluster, at=END, **selection):
        queries = (interpolated(target["expr"], cluster=cluster, **selection) for target in panel["targets"])
        return [self._prometheus.query(query, at) for query in queries]

    def __call__(self, name, cluster="sick", panels=PANELS, **selection):
        """A table's rows, a graph's lines, or a stat's value."""
        panel = panels[name]
        answers = self.answers(panel, cluster, **selection)
        if panel["type"] == "table":
            return shown(panel, answers)
        if panel["type"] == "timeseries":
            return {labels["line"].removeprefix("sick · "): value for answer in answers for labels, value in answer}
        [[(_, value)]] = answers
        return mapped(value, panel["fieldConfig"]["defaults"]["mappings"])


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    recording, sick = recorded()
    # As the rules raise it when Prometheus remembers more restarts than the exporter does.
    flapping = {"alertname": "KubeVitalsLeaderFlapping", "namespace": "batch", "lease": "cron", "lock": "lease"}
    recording.add("ALERTS", flapping | {"alertstate": "firing", "severity": "warning", "cluster": "sick"}, 1, END)
    recording.add("instance:kubevitals_up:steady", {"cluster": "sick"}, 1, END)
    with recording.served(tmp_path_factory.mktemp("dashboards")) as prometheus:
        yield Viewer(prometheus, sick)


def columns(rows, *titles):
    return [tuple(row.get(title) for title in titles) for row in rows]


def test_every_query_has_something_to_show(view):
    def shows_something(panel, target, answer):
        if panel["type"] == "timeseries":
            return any(labels["line"] != "none" for labels, _ in answer)
        return any(0 < abs(value) < 1e14 or target["refId"] != "A" for _, value in answer) and answer[0][1] != -1

    empty = {
        name
        for name, panel in PANELS.items()
        for target, *answers in zip(
            panel["targets"], *(view.answers(panel, "sick", at) for at in (END, END - 300)), strict=True
        )
        if not any(shows_something(panel, target, answer) for answer in answers)
    }
    assert empty == {"overview/Inputs down", "leases/Released or abandoned"}
    assert view("overview/Inputs down", "blind") > 0


def test_every_table_joins_into_named_columns_with_all_clusters_chosen(view):
    for name in (name for name, panel in PANELS.items() if panel["type"] == "table"):
        assert view(name, ".*"), name


def test_a_healthy_cluster_says_so(view):
    assert [view(tile, "healthy") for tile in TILES] == ["None", "No sync seen", "None", "None", "None"]
    assert columns(view("overview/Incidents", "healthy"), "Root cause") == [("No incident in what can be seen",)]
    assert view("finalizers/Overdue objects, by finalizer", "healthy") == {"none": 0}
    assert view("informers/Controllers seen", "healthy") == 0


@pytest.mark.parametrize("cluster", ["never there", "gone", "blind"])
def test_no_panel_looks_healthy_while_blind(view, cluster):
    for name, panel in PANELS.items():
        seen = view(name, cluster)
        if name == "overview/What is unseen":
            assert {"Exporter down", "Input down"} & {row["Why"] for row in seen}
        elif panel["type"] == "table":
            assert "Unseen" in seen[0].values(), name
        elif panel["type"] == "timeseries":
            assert "none" not in seen, name
        else:
            assert seen == "Unseen" or seen > 0, name


def test_one_silent_cluster_of_several_is_not_green(view):
    assert {view(tile, "healthy|gone") for tile in TILES} == {"Unseen"}
    assert ("gone", "Everything") in columns(view("overview/What is unseen", "healthy|gone"), "Cluster", "Unseen")


def test_incidents_come_gravest_first_in_the_words_of_the_report_and_once_with_two_replicas(view):
    reported = [(each["severity"], each["root"]["summary"]) for each in view.sick.report()["incidents"]]
    rows = columns(view("overview/Incidents"), "Severity", "Root cause")
    assert rows == reported == [("critical", CRASHING), ("warning", LOADING), ("warning", KILLED)]
    assert [view(tile) for tile in TILES] == [3, 2, 2, 1, 2]


def test_an_incident_that_ended_is_still_listed(view):
    last_seen = dict(columns(view("overview/Incidents in the time range"), "Incident", "Last seen"))
    assert last_seen["leases/batch/cron"] < END * 1000
    assert last_seen["deployments/ops/widgets"] == "now"


def test_choosing_an_incident_lists_its_objects(view):
    rows = view("overview/What is wrong", incident="deployments/apps/operator")
    assert sorted(row["Problem"] for row in rows) == ["ControllerDown", "InformerNotSyncing"]


def test_each_signal_names_the_controller_and_the_cause(view):
    held = columns(view("finalizers/What holds each namespace"), "Namespace", "Held by", "Root cause")
    assert held == [("shop", "widgets.acme.io · acme.io/clean", KILLED)]
    assert ("acme.io/clean", "widgets") in columns(view("finalizers/Overdue deletions"), "Finalizer", "Controller")
    assert columns(view("leases/Leader locks"), "Status", "Controller")[0] == ("Expired", "widgets")
    assert ("ops/widgets", KILLED) in columns(view("leases/Problems and their causes"), "Object", "Root cause")
    assert columns(view("webhooks/Webhooks"), "Status", "Controller") == [("Blocking requests", "policy")]
    assert (NAME, CRASHING) in columns(view("webhooks/Problems and their causes"), "Object", "Root cause")


def test_an_alert_that_only_prometheus_knows_of_is_a_problem(view):
    assert ("batch/cron", "LeaderFlapping") in columns(view("overview/What is wrong"), "Object", "Problem")


def test_informers_are_those_of_controllers(view):
    rows = columns(view("informers/Controllers' informers"), "Controller", "Type", "State")
    assert rows == [
        ("ops/widgets", "nodes", "Failing"),
        ("apps/operator", "secrets", "Not syncing"),
        ("hooks/policy", "pods", "Synced"),
    ]


def test_a_killed_controller_shows_its_restarts_as_a_count_and_its_limit(view):
    assert view("controllers/Restarts in the past hour, by reason", workload="operator") == {
        "apps/operator · oom_killed": 3
    }
    assert view("controllers/Load against the memory limit", workload="operator")["apps/operator · limit"] == 400 << 20


def test_the_namespace_variable_keeps_what_hits_every_namespace(view):
    assert [view(tile, namespace="shop") for tile in TILES] == ["None", 2, "None", 1, 2]


def test_the_namespace_may_be_in_another_label(view):
    moved = panels_of(mixin.dashboards({"namespaceLabel": "exported_namespace"}))
    for name in ("finalizers/What holds each namespace", "controllers/State", "controllers/Locks"):
        assert [row | {"Cluster": "sick"} for row in view(name, "openshift", moved)] == view(name)
