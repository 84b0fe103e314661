"""What the chart renders, and what it refuses."""

import json
import re
import shutil

import pytest
import yaml

from devtools.generate import deploy
from kube_vitals import __version__
from lab.helm import CHART, DEPLOY, ROOT, HelmError, helm
from tests.install.charts import AUDITED, MUTUAL_TLS, ROUTED, STACK, TLS, grants, of_kind, only, render


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def stack():
    return render(STACK, release="other")


def test_generated_files_are_current(tmp_path):
    def contents(folder):
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    deploy.generate(fresh := shutil.copytree(DEPLOY, tmp_path / "deploy"))
    stale = {name for name, _ in contents(fresh).items() ^ contents(DEPLOY).items()}
    assert not stale, "run `make generate`"


@pytest.mark.parametrize("values", [{}, STACK | ROUTED, AUDITED, {"namespaces": ["a", "b"]}])
def test_lint(values, tmp_path):
    (tmp_path / "values.json").write_text(json.dumps(values))
    report = helm("lint", "--strict", CHART, f"--values={tmp_path}/values.json")
    assert "0 chart(s) failed" in report


def test_the_values_on_the_install_page_render():
    blocks = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL))
    examples = [block for block in blocks if not block.keys() & {"scrape_configs", "alertmanager"}]
    assert examples
    for values in examples:
        manifests = render({**values, "kubePrometheusStack": {"release": "monitoring"}, "rbac": {}})
        assert bool(of_kind(manifests, "Secret")) == ("secretMounts" in values)


def test_the_chart_names_this_version(default):
    assert only(default, "Deployment")["spec"]["template"]["spec"]["containers"][0]["image"].endswith(f":{__version__}")


def test_the_default_role_names_its_types_and_only_reads(default):
    granted = grants(only(default, "ClusterRole"))
    assert {grant for grant in granted if grant[2] not in ("list", "watch")} == {
        ("no group", "/metrics", "get"),
        ("no group", "/debug/api_priority_and_fairness/dump_requests", "get"),
    }
    assert not [grant for grant in granted if "*" in grant or "secrets" in grant]
    assert len(of_kind(default, "ClusterRoleBinding")) == 1


@pytest.mark.parametrize(
    ("rbac", "added"),
    [
        ({"apiGroups": ["a.example", "b.example"]}, {("a.example", "*"), ("b.example", "*")}),
        ({"resources": ["widgets.a.example", "novelties"]}, {("a.example", "widgets"), ("", "novelties")}),
        ({"readSecrets": True}, {("", "secrets")}),
        ({"readEverything": True}, {("*", "*")}),
    ],
)
def test_wider_rights_are_explicit_and_still_only_list_and_watch(default, rbac, added):
    more = grants(only(render({"rbac": rbac}), "ClusterRole")) - grants(only(default, "ClusterRole"))
    assert more == {(*type, verb) for type in added for verb in ("list", "watch")}


def test_reading_logs_adds_one_right_and_its_flag(default):
    manifests = render({"rbac": {"readLogs": True}})
    assert grants(only(manifests, "ClusterRole")) - grants(only(default, "ClusterRole")) == {("", "pods/log", "get")}
    assert (
        "--controller.read-logs" in only(manifests, "Deployment")["spec"]["template"]["spec"]["containers"][0]["args"]
    )


def test_the_pod_is_locked_down_and_sized(default):
    pod = only(default, "Deployment")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"] is True
    assert container["resources"]["requests"].keys() == {"cpu", "memory"}
    assert "volumes" not in pod


def test_one_value_wires_up_kube_prometheus_stack(stack):
    monitor, rule = only(stack, "ServiceMonitor"), only(stack, "PrometheusRule")
    assert monitor["metadata"]["labels"]["release"] == rule["metadata"]["labels"]["release"] == "monitoring"

    maps = of_kind(stack, "ConfigMap")
    assert {found["metadata"]["labels"]["grafana_dashboard"] for found in maps} == {"1"}
    shipped = sorted(json.loads(content)["uid"] for found in maps for content in found["data"].values())
    assert shipped == sorted(path.stem for path in (ROOT / "grafana").glob("*.json"))


def test_selector_labels_and_alerts_can_be_chosen():
    manifests = render(
        {
            "serviceMonitor": {"enabled": True, "labels": {"prometheus": "main"}},
            "prometheusRule": {
                "enabled": True,
                "labels": {"shard": 1},
                "alertLabels": {"team": "platform", "severity": "must not win"},
                "disabledAlerts": ["KubeVitalsResourceLarge"],
                "runbookUrl": "https://wiki.example/runbooks",
            },
            "dashboards": {"enabled": True, "labels": {"grafana_dashboard": None, "mine": True}, "namespace": "ui"},
        }
    )
    assert only(manifests, "ServiceMonitor")["metadata"]["labels"]["prometheus"] == "main"
    rule = only(manifests, "PrometheusRule")
    assert rule["metadata"]["labels"]["shard"] == "1"
    alerts = [entry for group in rule["spec"]["groups"] for entry in group["rules"] if "alert" in entry]
    assert "KubeVitalsResourceLarge" not in {alert["alert"] for alert in alerts}
    assert {tuple(map(alert["labels"].get, ("team", "severity"))) for alert in alerts} == {
        ("platform", "warning"),
        ("platform", "critical"),
    }
    assert all(alert["annotations"]["runbook_url"].startswith("https://wiki.example/runbooks#kube") for alert in alerts)
    dashboard = of_kind(manifests, "ConfigMap")[0]["metadata"]
    assert (dashboard["namespace"], dashboard["labels"]["mine"]) == ("ui", "true")
    assert "grafana_dashboard" not in dashboard["labels"]


def test_the_service_monitor_follows_the_web_config():
    scraping = {"tlsConfig": {"serverName": "kube-vitals"}, "basicAuth": {"username": {"name": "s", "key": "user"}}}
    values = {"webConfig": {"tls_server_config": MUTUAL_TLS}, "secretMounts": ["serving"]}
    monitor = only(render({**values, "serviceMonitor": {"enabled": True, **scraping}}), "ServiceMonitor")
    assert monitor["spec"]["endpoints"][0].items() >= {"scheme": "https", **scraping}.items()


def test_the_network_policy_opens_only_what_is_switched_on(stack):
    def ports(rules):
        return [[port.get("port") for port in rule["ports"]] for rule in rules]

    probing, audited = (only(manifests, "NetworkPolicy")["spec"] for manifests in (stack, render(AUDITED)))
    assert (ports(probing["ingress"]), ports(probing["egress"])) == ([[8080]], [[443, 6443, 8443], [None]])
    assert (ports(audited["ingress"]), ports(audited["egress"])) == ([[8080], [8443]], [[443, 6443, 8443]])
    assert probing["egress"][0]["to"] == [{"ipBlock": {"cidr": "192.0.2.0/24"}}]
    assert audited["ingress"][0]["from"]


def test_a_rollout_never_splits_the_audit_stream():
    assert only(render(AUDITED), "Deployment")["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ({"tag": 20260101}, "host:5000/kv:20260101"),
        ({"tag": "v1", "digest": "sha256:" + "0" * 64}, "host:5000/kv@sha256:" + "0" * 64),
    ],
)
def test_image_names(image, expected):
    deployment = only(render({"image": {"repository": "host:5000/kv", **image}}), "Deployment")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == expected


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({**AUDITED, "replicas": 2}, "needs replicas: 1"),
        ({"audit": {"enabled": True}}, "could forge events"),
        ({"replicas": 2, "extraArgs": ["--audit.listen-address=:9000"]}, "use audit.enabled"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"rbac": {"apiGroups": ["*"]}}, "apiGroups"),
        ({"rbac": {"apiGroups": [""]}}, "apiGroups"),
        ({"rbac": {"resources": ["secrets"]}}, "rbac.readSecrets"),
        ({"rbac": {"resources": ["secrets."]}}, "resources"),
        ({"namespaces": ["a"], "probeWebhookTls": True}, "a Role cannot read"),
        ({"image": {"repository": "host:5000/kv:v1"}}, "use image.tag"),
        ({"serviceAccount": {"create": False}}, "existing account"),
        ({"webConfig": {"tls_server_config": TLS}}, "secretMounts"),
        ({**STACK, "webConfig": {"tls_server_config": TLS}, "secretMounts": ["serving"]}, "serviceMonitor.tlsConfig"),
        ({**STACK, "webConfig": {"basic_auth_users": {"me": "x"}}}, "serviceMonitor.basicAuth"),
        ({**STACK, "prometheusRule": {"disabledAlerts": ["Down"]}}, "no alert Down, only KubeVitals"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values_that_cannot_work_are_refused(values, cause):
    with pytest.raises(HelmError, match=cause):
        render(values)
