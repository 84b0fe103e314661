"""What the chart renders, and what it refuses."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from devtools.generate import deploy
from kube_vitals import __version__
from kube_vitals.outputs.rbac import render as print_rights
from lab import programs
from lab.helm import CHART, DEPLOY, ROOT, HelmError, helm
from tests.install.charts import (
    AUDITED,
    MUTUAL_TLS,
    ROUTED,
    STACK,
    TLS,
    container,
    documented_yaml,
    grants,
    of_kind,
    only,
    render,
)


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
    examples = [block for block in documented_yaml() if not block.keys() & {"scrape_configs", "alertmanager", "kind"}]
    assert examples
    for values in examples:
        manifests = render({**values, "kubePrometheusStack": {"release": "monitoring"}})
        assert bool(of_kind(manifests, "Secret")) == ("secretMounts" in values)


def test_the_argo_cd_application_on_the_install_page_renders():
    (source,) = (block["spec"]["source"] for block in documented_yaml() if block.get("kind") == "Application")
    # Argo CD tells Helm what the cluster serves, but gives it no connection.
    served = ("--kube-version=1.34", "--api-versions=monitoring.coreos.com/v1/Prometheus", "--include-crds")
    manifests = render(source["helm"]["valuesObject"], *served, chart=ROOT / source["path"])
    types = ("items.shop.example.com", "applications.argoproj.io", "helmreleases.helm.toolkit.fluxcd.io")
    assert covers(manifests, *types) == [True, True, False]
    assert only(manifests, "PrometheusRule")["metadata"]["labels"]["release"] == "kube-prometheus-stack"


def test_the_printed_values_replace_the_look_up_that_helm_template_cannot_make(tmp_path):
    printed = print_rights(SimpleNamespace(types=[], available={("shop.example", "v1"): False}), "values")
    (tmp_path / "own.yaml").write_text("rbac: {coverCustomResources: true, excludeGroups: [keys.example]}")
    manifests = render(yaml.safe_load(printed), f"--values={tmp_path}/own.yaml")
    assert covers(manifests, "items.shop.example") == [True]


def test_the_chart_names_this_version(default):
    assert container(default)["image"].endswith(f":{__version__}")


def test_the_release_workflow_packages_a_chart_that_names_the_published_image(tmp_path):
    steps = yaml.safe_load((ROOT / ".github/workflows/release.yaml").read_text())["jobs"]["publish"]["steps"]
    (script,) = (step["run"] for step in steps if step.get("id") == "package")
    shutil.copytree(CHART, tmp_path / "deploy/chart")
    env = {"REGISTRY": "registry.example", "GITHUB_REPOSITORY_OWNER": "Acme", "GITHUB_OUTPUT": "output"}
    env["PATH"] = f"{Path(programs.find('helm')).parent}:{os.environ['PATH']}"

    def package(tag):
        return subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env | {"GITHUB_REF_NAME": tag}).returncode

    assert package("v99.0.0") == 1
    assert package(f"v{__version__}") == 0
    (chart,) = tmp_path.glob("kube-vitals-*.tgz")
    assert container(render(chart=chart))["image"] == f"registry.example/acme/kube-vitals:{__version__}"


def test_the_default_roles_only_read_and_name_every_type_of_kubernetes(default):
    granted = grants(default)
    assert {grant for grant in granted if grant[2] not in ("list", "watch")} == {
        ("no group", "/metrics", "get"),
        ("no group", "/debug/api_priority_and_fairness/dump_requests", "get"),
    }
    own = grants(render({"rbac": {"coverKnownOperators": False}}))
    assert not [grant for grant in own if "*" in grant or "secrets" in grant]
    assert not {group for group, _, _ in granted - own} & {"*", *(group for group, _, _ in own)}
    bound = {binding["roleRef"]["name"] for binding in of_kind(default, "ClusterRoleBinding")}
    assert bound == {role["metadata"]["name"] for role in of_kind(default, "ClusterRole")}


def covers(manifests, *types):
    granted = grants(manifests)
    split = (type.partition(".") for type in types)
    return [bool({(group, resource, "list"), (group, "*", "list")} & granted) for resource, _, group in split]


def test_known_operators_are_covered_but_not_their_credentials(default):
    finalized = ("applications.argoproj.io", "volumes.longhorn.io", "externalsecrets.external-secrets.io")
    plain = list(yaml.safe_load_all((DEPLOY / "manifests/kube-vitals.yaml").read_text()))
    for manifests in (default, plain, render({"namespaces": ["a"]}), render({"rbac": {"coverKnownOperators": None}})):
        assert all(covers(manifests, *finalized))
        assert not any(
            covers(
                manifests,
                *("secretstores.external-secrets.io", "fakes.generators.external-secrets.io", "bgppeers.metallb.io"),
                *("kubeadmconfigs.bootstrap.cluster.x-k8s.io", "triggerauthentications.keda.sh"),
                *("downloadrequests.velero.io", "updaterequests.kyverno.io", "kafkaconnectors.kafka.strimzi.io"),
            )
        )


def test_an_excluded_group_is_left_out_wherever_it_is_listed():
    rbac = {"excludeGroups": ["*.fluxcd.io", "keys.example"], "apiGroups": ["keys.example", "shop.example"]}
    types = ("helmreleases.helm.toolkit.fluxcd.io", "keys.keys.example", "items.shop.example", "volumes.longhorn.io")
    assert covers(render({"rbac": rbac}), *types) == [False, False, True, True]


@pytest.mark.parametrize(
    ("values", "kubernetes", "versions"),
    [
        ({}, "1.24.3", ["v1beta2"]),
        ({}, "v1.26.0-gke.1", ["v1beta3"]),
        ({"flowSchema": None}, "v1.29.0-eks-c417bb3", ["v1"]),
        ({"namespaces": ["a"]}, "1.34.0", []),
        ({"rbac": {"create": False}}, "1.34.0", []),
        ({"rbac": {"create": False}, "flowSchema": {"create": True}}, "1.34.0", ["v1"]),
    ],
)
def test_the_flow_schema_suits_the_server_and_comes_with_the_cluster_role(values, kubernetes, versions):
    schemas = of_kind(render(values, f"--kube-version={kubernetes}"), "FlowSchema")
    assert [schema["apiVersion"].partition("/")[2] for schema in schemas] == versions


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
    more = grants(render({"rbac": rbac})) - grants(default)
    assert more == {(*type, verb) for type in added for verb in ("list", "watch")}


def test_reading_logs_adds_one_right_and_its_flag(default):
    manifests = render({"rbac": {"readLogs": True}})
    assert grants(manifests) - grants(default) == {("", "pods/log", "get")}
    assert "--controller.read-logs" in container(manifests)["args"]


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
        ("platform", "info"),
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
