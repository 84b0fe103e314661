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
MANUAL = (mixin.ROOT / "docs/alerts.md").read_text()
SHIPPED = sorted([*mixin.ROOT.glob("alerts/*"), *mixin.ROOT.glob("grafana/*")])


def test_the_committed_files_are_what_the_mixin_gives():
    generated = mixin_files.generated_files()
    assert sorted(generated) == SHIPPED
    assert [path.name for path, text in generated.items() if path.read_text() != text] == [], "run `make generate`"


def test_the_jsonnet_command_gives_the_same_as_the_go_implementation():
    parts = "[mixin.prometheusRules, mixin.prometheusAlerts, mixin.grafanaDashboards, mixin.kubeVitalsAlertmanager]"
    command = [programs.find("jsonnet"), "--exec", f"local mixin = import 'mixin.libsonnet'; {parts}"]
    done = subprocess.run(command, cwd=mixin.ROOT / "mixin", check=True, capture_output=True)
    assert json.loads(done.stdout) == mixin.evaluate(parts)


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


def test_the_rules_stay_small_and_no_group_passes_mimirs_limit():
    assert (mixin.ROOT / "alerts/rules.yaml").stat().st_size < 45_000
    assert max(len(group["rules"]) for group in shipped_rules()["groups"]) <= 20


def test_nothing_matches_on_le_whose_spelling_changed_in_prometheus_3():
    assert [path.name for path in SHIPPED if re.search(r"\ble\s*(=|!=|=~|!~)", path.read_text())] == []


@pytest.mark.parametrize("name", ALERTS)
def test_each_runbook_url_leads_to_a_complete_section(name):
    path, anchor = ALERTS[name]["annotations"]["runbook_url"].split("#")
    sections = {text.partition("\n")[0].lower(): text for text in (mixin.ROOT / path).read_text().split("\n## ")[1:]}
    assert len(sections) == len(ALERTS)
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


def test_the_manual_lists_every_setting():
    config = mixin.evaluate("mixin._config.kubeVitals")
    for name, settings in config.pop("alerts").items():
        row = next(line for line in MANUAL.splitlines() if line.startswith("| `") and f"`{name}`" in line.split("|")[1])
        assert f"| {settings['for']} | {settings['keepFiringFor']} |" in row
        assert (f"`{name}` ({settings['severity']})" in row) == (settings["severity"] != "warning")
        for key in settings.keys() - {"enabled", "severity", "for", "keepFiringFor"}:
            assert f"`{key}`" in row
            assert not isinstance(settings[key], str) or f"`{key}` {settings[key]}" in row
    assert [key for key in (*config.pop("alertmanager"), *config) if f"{key}`" not in MANUAL] == []


def test_the_manuals_example_merges_with_another_mixin_and_reaches_rules_and_dashboards():
    example = re.search(r"```jsonnet\n(.*?)```", MANUAL, re.S)[1].replace("mixin/mixin", "mixin")
    other = """{
      _config+:: { clusterLabel: 'site', runbookURLPattern: 'theirs', selector: 'theirs' },
      prometheusAlerts+:: { groups+: [{ name: 'theirs', rules: [] }] },
      grafanaDashboards+:: { 'theirs.json': {} },
    }"""
    tuned = "{ _config+:: { kubeVitals+: { alerts+: { FinalizerStuck+: { overdue: '2h' } } } } }"
    merged = mixin.evaluate(
        f"local m = {other} + ({example}) + {tuned};"
        "{ groups: m.prometheusAlerts.groups, theirs: m._config.runbookURLPattern,"
        "  files: std.objectFields(m.grafanaDashboards), board: m.grafanaDashboards['kube-vitals-finalizers.json'] }"
    )
    alerts = alerts_in(merged)
    assert merged["groups"][0]["name"] == merged["theirs"] == "theirs"
    assert len(merged["files"]) == 7
    assert set(ALERTS) - set(alerts) == {"KubeVitalsResourceLarge"}

    expired = alerts["KubeVitalsLeaseExpired"]
    assert (expired["for"], expired["labels"]["severity"]) == ("5m", "critical")
    assert expired["labels"]["team"] == "platform"
    assert expired["annotations"]["runbook_url"].endswith("/main/docs/runbooks.md#kubevitalsleaseexpired")
    assert expired["annotations"]["dashboard_url"].startswith("https://grafana.example.com/d/kube-vitals-leases")

    assert not re.search(
        r"\bcluster(=|,|\))", json.dumps([merged["groups"], merged["board"]["panels"]]).replace("?var-cluster", "")
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"selecter": "x"}, "_config.kubeVitals.selecter is not a setting"),
        ({"oneNotificationPerIncident": False}, "oneNotificationPerIncident is not a setting"),
        ({"alerts": {"LeaseRenewSlow": {"window": "9m"}}}, "LeaseRenewSlow.window is not a setting"),
        ({"alerts": {"Down": {"for": 300}}}, "_config.kubeVitals.alerts.Down.for must be of type string"),
        ({"alerts": {"Down": None}}, "_config.kubeVitals.alerts.Down is missing"),
        ({"alerts": {"Down": {"for": "5 min"}}}, "5 min is not a duration"),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(mixin.MixinError, match=message):
        mixin.rules(overrides)
