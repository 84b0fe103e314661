"""The dashboards against Grafana's own models, and the rules of its dashboard-linter."""

import itertools
import re

import pytest
from grafana_foundation_sdk.models import common, dashboard, prometheus, stat, table, timeseries

from tests.mixin.grafana import DASHBOARDS, PANELS, violations

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
PLUGINS = {"stat": stat, "table": table, "timeseries": timeseries}
UNITS = {"none", "string", "short", "locale", "s", "bytes", "percentunit", "reqps", "dateTimeAsIso"}
TRANSFORMATIONS = {"merge": set(), "organize": {"excludeByName", "indexByName", "renameByName"}}
PROPERTIES = {
    "unit": str,
    "noValue": str,
    "decimals": int,
    "color": dashboard.FieldColor,
    "thresholds": dashboard.ThresholdsConfig,
    "mappings": list[dashboard.ValueMap],
    "links": list[dashboard.DashboardLink],
    "custom.width": float,
    "custom.fillOpacity": float,
    "custom.lineStyle": common.LineStyle,
    "custom.showPoints": common.VisibilityMode,
    "custom.hideFrom": common.HideSeriesConfig,
    "custom.cellOptions": common.TableColorTextCellOptions,
}

each_dashboard = pytest.mark.parametrize("board", DASHBOARDS.values(), ids=DASHBOARDS)


def properties(panel):
    return [entry for override in panel["fieldConfig"]["overrides"] for entry in override["properties"]]


def panel_violations(panel):
    plugin = PLUGINS[panel["type"]]
    return [
        *violations(panel | {"targets": []}, dashboard.Panel),
        *violations(panel["targets"], list[prometheus.Dataquery]),
        *violations(panel["options"], plugin.Options),
        *violations(panel["fieldConfig"]["defaults"].get("custom"), getattr(plugin, "FieldConfig", type(None))),
        *(found for entry in properties(panel) for found in violations(entry["value"], PROPERTIES[entry["id"]])),
    ]


@each_dashboard
def test_fits_grafanas_models(board):
    assert violations(board | {"panels": []}, dashboard.Dashboard) == []
    assert [found for panel in board["panels"] for found in panel_violations(panel)] == []


@pytest.mark.parametrize(
    "damage",
    [{"gridPos": {"w": "wide"}}, {"options": {"colorMode": "loud"}}, {"targets": [{"query": "up"}]}, {"titel": ""}],
    ids=["type", "enum", "target", "key"],
)
def test_the_model_check_finds_damage(damage):
    assert len(panel_violations(PANELS["overview/Inputs down"] | damage)) == 1


@each_dashboard
def test_variables(board):
    variables = {variable["name"]: variable for variable in board["templating"]["list"]}
    own = {"kube-vitals-controllers": ["workload"], "kube-vitals-overview": ["incident"]}.get(board["uid"], [])
    assert list(variables) == ["datasource", "job", "cluster", "namespace", *own]
    assert variables.pop("datasource").items() >= {"type": "datasource", "query": "prometheus"}.items()
    for name, variable in variables.items():
        assert variable.items() >= {"datasource": DATASOURCE, "refresh": 2, "multi": True, "includeAll": True}.items()
        assert variable["allValue"] == (".+" if name == "job" else ".*")
    assert board["editable"] is False


@each_dashboard
def test_panels_are_titled_described_and_have_units(board):
    for panel in board["panels"]:
        assert panel["title"] and panel["description"].endswith(".")
        assert all(part["datasource"] == DATASOURCE for part in (panel, *panel["targets"]))
        units = [entry["value"] for entry in properties(panel) if entry["id"] == "unit"]
        assert {panel["fieldConfig"]["defaults"]["unit"], *units} <= UNITS
        assert panel["fieldConfig"]["defaults"]["noValue"].startswith("Unseen")
    assert len({panel["title"] for panel in board["panels"]}) == len({panel["id"] for panel in board["panels"]})


@each_dashboard
def test_queries_follow_the_variables_and_the_rules_for_counters(board):
    for query in (target["expr"] for panel in board["panels"] for target in panel["targets"]):
        for metric, matchers in re.findall(r"(?<![\w:])(up|ALERTS|[\w:]*kubevitals_[\w:]+)(\{[^}]*\})", query):
            assert 'cluster=~"$cluster"' in matchers
            assert 'job=~"$job"' in matchers or metric == "ALERTS"  # alerts span jobs
        assert not re.search(r"kubevitals_[\w:]+(?![\w:{])(?!\)\?)", query), "a selector without matchers"
        assert set(re.findall(r"\brate\([^\[]*\[([^\]]*)\]", query)) <= {"$__rate_interval"}
        assert set(re.findall(r"(\w+\(|\s)kubevitals_\w+_total\{", query)) <= {"rate(", "increase("}


@each_dashboard
def test_panels_fill_the_grid_without_overlap(board):
    cells = [
        cell
        for grid in (panel["gridPos"] for panel in board["panels"])
        for cell in itertools.product(range(grid["x"], grid["x"] + grid["w"]), range(grid["y"], grid["y"] + grid["h"]))
    ]
    assert sorted(cells) == list(itertools.product(range(24), range(len(cells) // 24)))


def test_tables_sort_and_style_columns_that_they_have():
    for panel in (panel for panel in PANELS.values() if panel["type"] == "table"):
        assert all(set(step["options"]) == TRANSFORMATIONS[step["id"]] for step in panel["transformations"])
        assert (panel["transformations"][0]["id"] == "merge") == (len(panel["targets"]) > 1)
        titles = set(panel["transformations"][-1]["options"]["renameByName"].values())
        matchers = [override["matcher"] for override in panel["fieldConfig"]["overrides"]]
        assert sorted(matchers, key=str) == sorted(({"id": "byName", "options": title} for title in titles), key=str)
        assert panel["options"]["sortBy"][0]["displayName"] in titles


def test_the_overview_answers_on_its_first_screen_and_leads_to_the_others():
    first_screen = [
        panel for panel in DASHBOARDS["overview"]["panels"] if panel["gridPos"]["y"] + panel["gridPos"]["h"] <= 20
    ]
    assert first_screen[0]["title"] == "Incidents"
    assert {"What is wrong", "What is unseen"} <= {panel["title"] for panel in first_screen}
    links = [link["url"] for panel in first_screen for link in panel["fieldConfig"]["defaults"].get("links", [])]
    assert {url.partition("?")[0] for url in links} == {link["url"] for link in DASHBOARDS["overview"]["links"]}


@each_dashboard
def test_links_to_every_other_dashboard(board):
    others = {f"/d/{other['uid']}" for other in DASHBOARDS.values() if other is not board}
    assert {link["url"] for link in board["links"]} == others
    assert len(others) == 5
