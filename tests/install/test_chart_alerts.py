"""The chart's rules, routes and dashboards against the mixin's, given the same settings."""

import json
import re
import subprocess
from functools import cache

import pytest
import yaml

from kube_vitals import flags
from kube_vitals.assembly import THRESHOLDS
from kube_vitals.model.text import parse_duration
from lab import mixin, programs
from lab.helm import CHART, HelmError, helm
from tests.install.charts import ROUTED, as_the_operator_writes, container, of_kind, only, render

DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())["alerts"]
SERVICE = "http://kube-vitals.vitals.svc:8080"


def every_setting_changed():
    """No two settings get one value, so a value that lands in the wrong place shows."""
    alerts, serial = {}, 0
    for name, settings in DEFAULTS.items():
        alerts[name] = {"severity": ("info", "critical", "warning")[len(alerts) % 3]}
        for key, default in settings.items():
            serial += 1
            if key.endswith("Share"):
                alerts[name][key] = serial / 1000
            elif type(default) is int:
                alerts[name][key] = 1_000_000_000 + serial
            elif isinstance(default, str) and key != "severity":
                alerts[name][key] = f"1d{serial}m5s"
    named = {"rds.example.com/snapshot": "1w", "keep.example.com/for-ever": "never", 'odd"\\$1<&': "590s"}
    alerts["FinalizerStuck"]["overdueByFinalizer"] = named
    alerts["Down"]["expectedClusters"] = ["east", "west"]
    alerts["WebhookSlow"]["enabled"] = False
    return alerts


CHANGED = every_setting_changed()
IGNORED = [r"ci-\d+", "(dev|test)-.*", "pr-[0-9]{1,4}$"]
LABELS = {"ownerLabels": ["squad", "example.com/cost-centre"], "namespaceLabel": "exported_namespace"}
EDGES = {
    "LeaderFlapping": {"window": "1d", "for": "0s"},
    "FinalizerStuck": {"overdueByFinalizer": {"foregroundDeletion": None}, "keepFiringFor": "0m"},
    "WebhookBypassed": {"errorShare": 0.00001, "minErrors": 0},
    "WebhookBlocking": {"errorShare": 1, "minErrors": 10},
}
# The chart's values, and the mixin's settings that must mean the same.
CASES = {
    "everything changed": (
        ROUTED
        | {"alerts": CHANGED, "ignoredNamespaces": IGNORED, "externalUrl": "https://v.example/a/"}
        | {"grafanaUrl": "https://g.example/", **LABELS},
        {"alerts": CHANGED, "ignoredNamespaces": IGNORED, "exporterURL": "https://v.example/a/"}
        | {"grafanaURL": "https://g.example/", **LABELS},
    ),
    "edges, and released values": (
        {
            "kubePrometheusStack": {"release": "monitoring"},
            "alerts": EDGES,
            "ownerLabels": [],
            "prometheusRule": {
                "disabledAlerts": ["KubeVitalsPolicyBroken"],
                "runbookUrl": "https://wiki.example/r?a=1&b=2",
                "alertLabels": {"team": "platform"},
            },
        },
        {
            "alerts": EDGES | {"PolicyBroken": {"enabled": False}},
            "exporterURL": SERVICE,
            "runbookURLPattern": "https://wiki.example/r?a=1&b=2#%s",
            "extraLabels": {"team": "platform"},
            "ownerLabels": [],
        },
    ),
}


@cache
def charted(case):
    return render(CASES[case][0])


@cache
def mixed(case):
    parts = (
        "groups: mixin.prometheusRules.groups + mixin.prometheusAlerts.groups, routing: mixin.kubeVitalsAlertmanager"
    )
    dashboards = ", dashboards: mixin.grafanaDashboards" if case == "everything changed" else ""
    return mixin.evaluate("{" + parts + dashboards + "}", CASES[case][1])


def rules_of(groups):
    """With the lines of the settings in one order, and without thresholds, which the chart hands to the exporter."""

    def comparable(rule):
        if rule.get("record") != "alert:kubevitals_setting:value":
            return rule
        line = re.compile(r'(?:or )?label_replace\(vector\((.+?)\), "name", "(.+)", "", ""\),?\n')
        numbers = {name: number for number, name in line.findall(rule["expr"]) if name not in THRESHOLDS}
        return rule | {"expr": line.sub("", rule["expr"]), "numbers": numbers}

    return [{"group": group["name"], **comparable(rule)} for group in groups for rule in group["rules"]]


@pytest.mark.parametrize("case", CASES)
def test_the_rules_are_the_mixins(case, tmp_path):
    spec = only(charted(case), "PrometheusRule")["spec"]
    for ours, theirs in zip(rules_of(spec["groups"]), rules_of(mixed(case)["groups"]), strict=True):
        assert ours == theirs
    (tmp_path / "rules.json").write_text(json.dumps(spec))
    subprocess.run([programs.find("promtool"), "check", "rules", "--lint-fatal", tmp_path / "rules.json"], check=True)


def test_the_dashboards_are_the_mixins():
    maps = of_kind(charted("everything changed"), "ConfigMap")
    ours = {name: json.loads(text) for found in maps for name, text in found["data"].items()}
    theirs = mixed("everything changed")["dashboards"]
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert ours[name] == theirs[name]


@pytest.mark.parametrize("case", CASES)
def test_no_placeholder_is_left(case):
    assert "@@" not in json.dumps(charted(case))


def test_the_route_is_the_mixins_and_takes_only_our_alerts(tmp_path):
    spec = only(charted("everything changed"), "AlertmanagerConfig")["spec"]
    ours = as_the_operator_writes(spec | {"receivers": [{"name": each["name"]} for each in spec["receivers"]]})
    (theirs,) = mixed("everything changed")["routing"]["route"]["routes"]
    assert ours["route"]["routes"] == [theirs | {"continue": True}]

    (tmp_path / "config.json").write_text(json.dumps(ours))
    for alert, severity, receiver in [
        ("KubeVitalsBlind", "critical", "kube-vitals-page"),
        ("KubeVitalsBlind", "warning", "kube-vitals-ticket"),
        ("Other", "critical", "theirs"),
    ]:
        command = [programs.find("amtool"), "config", "routes", "test", f"--config.file={tmp_path}/config.json"]
        labels = (f"alertname={alert}", f"severity={severity}")
        subprocess.run([*command, f"--verify.receivers={receiver}", *labels], check=True)


def test_each_severity_gets_its_own_receiver_or_the_default():
    given = ROUTED["alertmanagerConfig"]["receivers"]
    receivers = only(charted("everything changed"), "AlertmanagerConfig")["spec"]["receivers"]
    assert receivers == [
        {"name": "kube-vitals-page", **given["critical"]},
        {"name": "kube-vitals-info", **given["default"]},
        {"name": "kube-vitals-ticket", **given["default"]},
    ]


def thresholds_of(manifests):
    return dict(flags.parser().parse_args(container(manifests)["args"]).threshold)


def test_the_exporter_gets_the_owner_labels():
    given = [flags.parser().parse_args(container(charted(case))["args"]).owner_labels for case in CASES]
    assert given == [["squad,example.com/cost-centre"], [""]]


def test_the_exporter_gets_every_threshold_that_findings_share():
    given = {name: CHANGED[name.split(".")[0]][name.split(".")[1]] for name in THRESHOLDS}
    expected = {name: parse_duration(value) if isinstance(value, str) else value for name, value in given.items()}
    assert thresholds_of(charted("everything changed")) == expected


def test_a_fraction_from_the_command_line_is_a_number():
    text = helm("template", CHART, "--set=alerts.WebhookSlow.timeoutShare=0.80,alerts.ResourceLarge.objects=2000000")
    expected = {"WebhookSlow.timeoutShare": 0.8, "ResourceLarge.objects": 2e6}
    assert thresholds_of([*filter(None, yaml.safe_load_all(text))]) == expected


def test_the_defaults_are_the_shipped_rules_also_with_the_values_of_the_released_chart():
    def rules(**values):
        return rules_of(
            only(render({"prometheusRule": {"enabled": True}, **values}), "PrometheusRule")["spec"]["groups"]
        )

    def conditions(found):
        return [{key: value for key, value in rule.items() if key != "annotations"} for rule in found]

    shipped = rules_of(yaml.load((mixin.ROOT / "alerts/rules.yaml").read_text(), yaml.CSafeLoader)["groups"])
    assert conditions(rules()) == conditions(shipped)
    # `helm upgrade --reuse-values` gives the old defaults, and none for what is new.
    old = {"TypesNotCovered": None, "LeaseRenewSlow": {"window": "5m"}, "InformerSyncSlow": {"failureWindow": "10m"}}
    reused = rules(alerts=old, alertmanagerConfig={"routesMerged": False}, ownerLabels=None, namespaceLabel=None)
    assert reused == rules()
    assert all(
        rule["annotations"]["runbook_url"].startswith(f"{SERVICE}/runbooks#") for rule in reused if "alert" in rule
    )


def test_a_short_overdue_is_taken_once_the_exporter_is_told_too():
    values = {"alerts": {"NamespaceStuck": {"overdue": "2m"}}, "extraArgs": ["--stuck-after=2m"]}
    assert "--stuck-after=2m" in container(render(values))["args"]


def test_every_object_fits_the_annotation_that_kubectl_apply_writes():
    for manifest in charted("everything changed"):
        # Go's encoder spends six bytes on each of these.
        written = re.sub("[<>&]", "......", json.dumps(manifest, separators=(",", ":"), ensure_ascii=False))
        assert len(written.encode()) < 256 * 1024, manifest["metadata"]["name"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"alerts": {"KubeVitalsDown": {"for": "1m"}}}, "KubeVitalsDown"),
        ({"alerts": {"Down": {"fore": "1m"}}}, "fore"),
        ({"alerts": {"Down": {"for": 300}}}, "Down.for"),
        ({"alerts": {"Down": {"for": "5 min"}}}, 'alerts.Down.for is "5 min", which is not a duration'),
        ({"alerts": {"Down": {"for": "5m1h"}}}, "not a duration"),
        ({"alerts": {"Down": {"severity": "Critical"}}}, "Down.severity"),
        ({"alerts": {"Down": {"enabled": "false"}}}, "Down.enabled"),
        ({"alerts": {"LeaderFlapping": {"window": "0s"}}}, "window must be longer than 0s"),
        ({"alerts": {"WebhookSlow": {"timeoutShare": 80}}}, "timeoutShare is 80, which is not a share from 0 to 1"),
        ({"alerts": {"ResourceLarge": {"bytes": "128Mi"}}}, "bytes is 128Mi, which is not a plain number"),
        ({"alerts": {"ResourceLarge": {"objects": -1}}}, "not a plain number"),
        ({"alerts": {"FinalizerStuck": {"overdueByFinalizer": {"x": "Never"}}}}, 'overdueByFinalizer.x is "Never"'),
        ({"ignoredNamespaces": ["*-ci"]}, "not a regular expression"),
        ({"alerts": {"NamespaceStuck": {"overdue": "2m"}}}, "add --stuck-after=120s to extraArgs"),
        ({"alerts": {"LeaseRenewSlow": {"window": "9m"}}}, "LeaseRenewSlow.window was removed. Remove it"),
        ({"alerts": {"InformerSyncSlow": {"failureWindow": "1h"}}}, "failureWindow was removed. Remove it"),
        ({"prometheusRule": {"disabledAlerts": ["KubeVitalsPartOfIncident"]}}, "was removed. Take it off"),
        ({"ownerLabels": ["team,squad"]}, "ownerLabels"),
        ({"namespaceLabel": "exported-namespace"}, "namespaceLabel"),
        ({"extraArgs": ["--owner-labels=squad"]}, "use ownerLabels"),
        ({"externalUrl": "vitals.example.com"}, "not an address"),
        ({"extraArgs": ["--threshold=LeaderFlapping.restarts=3"]}, "use alerts.NAME.SETTING"),
        ({"alertmanagerConfig": {"enabled": True}}, "critical alerts would go nowhere"),
        ({"alertmanagerConfig": {"receivers": {"default": {"slack_configs": [{}]}}}}, "slack_configs"),
        ({"alertmanagerConfig": {"routesMerged": True}}, "routesMerged was removed.* from your Alertmanager"),
        ({"rbac": {"coverCustomResources": True}}, "needs the cluster"),
        ({"rbac": {"excludeGroups": ["a.example"], "readEverything": True}}, "would leave nothing out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_value_is_refused_by_name(values, cause):
    with pytest.raises(HelmError, match=cause):
        render(values)
