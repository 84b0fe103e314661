"""The generated files, and their ties to the mixin, the metric declarations and the docs."""

import json
import re
import subprocess

import pytest
import yaml

from devtools.generate import mixin_files
from kube_vitals.outputs import metrics
from lab import mixin, programs
from tests.mixin.promtool import alerts_in, shipped_rules

ALERTS = alerts_in(shipped_rules())
RULES = [rule for group in shipped_rules()["groups"] for rule in group["rules"]]
RUNBOOKS = (mixin.ROOT / "docs/runbooks.md").read_text()
MANUAL = (mixin.ROOT / "docs/mixin.md").read_text()
SHIPPED = sorted([*mixin.ROOT.glob("alerts/*"), *mixin.ROOT.glob("grafana/*")])


def test_the_committed_files_are_what_the_mixin_gives():
    generated = mixin_files.generated_files()
    assert sorted(generated) == SHIPPED
    assert [path.name for path, text in generated.items() if path.read_text() != text] == [], "run `make generate`"


def test_promtool_accepts_the_rules_and_the_resource_holds_the_same():
    command = [programs.find("promtool"), "check", "rules", "--lint-fatal", mixin.ROOT / "alerts/rules.yaml"]
    subprocess.run(command, check=True, capture_output=True)
    resource = yaml.load((mixin.ROOT / "alerts/prometheusrule.yaml").read_text(), yaml.CSafeLoader)
    assert (resource["kind"], resource["spec"]) == ("PrometheusRule", shipped_rules())


def test_every_metric_used_is_declared_or_recorded():
    suffixes = {"histogram": ("_bucket", "_sum", "_count")}
    declared = {metrics.PREFIX + m.name + suffix for m in metrics.ALL for suffix in suffixes.get(m.kind, ("",))}
    recorded = {rule["record"] for rule in RULES if "record" in rule}
    text = "".join(path.read_text() for path in SHIPPED).replace("\\n", " ")
    used = set(re.findall(r"(?:\w+:)?kubevitals_\w[\w:]*", text))
    assert used - declared - recorded == set()
    assert [name for name in recorded if json.dumps(RULES).count(name) < 2] == [], "recorded and never read"


def test_nothing_matches_on_le_whose_spelling_changed_in_prometheus_3():
    assert [path.name for path in SHIPPED if re.search(r"\ble\s*(=|!=|=~|!~)", path.read_text())] == []


@pytest.mark.parametrize("name", ALERTS)
def test_each_runbook_url_leads_to_a_complete_section(name):
    path, anchor = ALERTS[name]["annotations"]["runbook_url"].split("#")
    sections = {text.partition("\n")[0].lower(): text for text in (mixin.ROOT / path).read_text().split("\n## ")[1:]}
    assert len(sections) == len(ALERTS) == 25
    assert sections[anchor].startswith(name)
    assert re.findall(r"^\*\*([\w ]+)\.?\*\*", sections[anchor], re.M) == [
        "Meaning",
        "Impact",
        "Diagnose",
        "Fix",
        "Do not",
    ]


def test_links_between_runbooks_hold():
    assert set(re.findall(r"\]\(#(\w+)\)", RUNBOOKS)) == {name.lower() for name in ALERTS}


def test_each_description_ends_in_a_read_only_command_with_no_raw_cluster_text():
    for name in ALERTS.keys() - {"KubeVitalsPartOfIncident"}:
        rule = ALERTS[name]
        command = rule["annotations"]["description"].partition("\nNext: ")[2]
        # These two labels hold the exporter's own words.
        printed = set(re.findall(r"\{\{ (\$labels\.\w+|\.Labels\.\w+) \}\}", command)) - {
            "$labels.lock",
            "$labels.phase",
        }
        assert printed == set(), name
        words = re.sub(r"\{\{.*?\}\}", " ", command.replace("-n {{", "{{"))
        assert set(re.findall(r"kubectl\s+(\S+)", words)) <= {"get", "describe", "auth", "api-resources", "top"}, name
        assert "kubectl" in words


def test_the_manual_lists_every_setting():
    config = mixin.evaluate("mixin._config.kubeVitals")
    for name, settings in config.pop("alerts").items():
        row = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{name}` | {settings['severity']} |"))
        assert f"| {settings['for']} | {settings['keepFiringFor']} |" in row
        for key in settings.keys() - {"enabled", "severity", "for", "keepFiringFor"}:
            assert f"`{key}`" in row
            assert not isinstance(settings[key], str) or f"`{key}` {settings[key]}" in row
    assert [key for key in (*config.pop("alertmanager"), *config) if f"{key}`" not in MANUAL] == []


def test_the_manuals_example_merges_with_another_mixin_and_reaches_rules_routes_and_dashboards():
    example = re.search(r"```jsonnet\n(.*?)```", MANUAL, re.S)[1].replace("mixin/mixin", "mixin")
    other = """{
      _config+:: { clusterLabel: 'site', runbookURLPattern: 'theirs', selector: 'theirs' },
      prometheusAlerts+:: { groups+: [{ name: 'theirs', rules: [] }] },
      grafanaDashboards+:: { 'theirs.json': {} },
    }"""
    tuned = "{ _config+:: { kubeVitals+: { alerts+: { FinalizerStuck+: { overdue: '2h' } } } } }"
    merged = mixin.evaluate(
        f"local m = {other} + ({example}) + {tuned};"
        "{ groups: m.prometheusAlerts.groups, routing: m.kubeVitalsAlertmanager, theirs: m._config.runbookURLPattern,"
        "  files: std.objectFields(m.grafanaDashboards), board: m.grafanaDashboards['kube-vitals-finalizers.json'] }"
    )
    alerts = alerts_in(merged)
    assert merged["groups"][0]["name"] == merged["theirs"] == "theirs"
    assert len(merged["files"]) == 7
    assert set(ALERTS) - set(alerts) == {"KubeVitalsResourceLarge"}

    expired = alerts["KubeVitalsLeaseExpired"]
    assert (expired["for"], expired["labels"]) == ("5m", {"severity": "critical", "team": "platform"})
    assert expired["annotations"]["runbook_url"].endswith("/main/docs/runbooks.md#kubevitalsleaseexpired")
    assert expired["annotations"]["dashboard_url"].startswith("https://grafana.example.com/d/kube-vitals-leases")
    routes = merged["routing"]["route"]["routes"][0]["routes"]
    assert [route["receiver"] for route in routes if "LeaseExpired" in route["matchers"][0]] == ["kube-vitals-page"]
    assert all(rule["equal"][0] == "site" for rule in merged["routing"]["inhibit_rules"])

    oldest = next(panel for panel in merged["board"]["panels"] if panel["title"] == "Longest overdue")
    assert oldest["fieldConfig"]["defaults"]["thresholds"]["steps"][-1]["value"] == 7200
    assert not re.search(
        r"\bcluster(=|,|\))", json.dumps([merged["groups"], merged["board"]["panels"]]).replace("?var-cluster", "")
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"selecter": "x"}, "_config.kubeVitals.selecter is not a setting"),
        ({"alerts": {"Down": {"for": 300}}}, "_config.kubeVitals.alerts.Down.for must be of type string"),
        ({"alerts": {"Down": None}}, "_config.kubeVitals.alerts.Down is missing"),
        ({"alerts": {"Down": {"for": "5 min"}}}, "5 min is not a duration"),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(mixin.MixinError, match=message):
        mixin.evaluate("mixin.prometheusAlerts", overrides)
