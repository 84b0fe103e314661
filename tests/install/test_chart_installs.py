"""Real installs on the lab's API server, and the exporter run as each one's pod."""

import json
import subprocess

import bcrypt
import pytest
import yaml

from lab import manifests, programs
from lab.api import ApiError, fetch
from lab.exporter import run
from lab.helm import DEPLOY, helm
from lab.manifests import manifest
from lab.waiting import wait_for
from tests.install.charts import AUDITED, MUTUAL_TLS, ROUTED, STACK, TLS, install, restricted_namespace
from tests.install.pods import Pod
from tests.kube.kubeconfigs import encoded

RBAC = "rbac.authorization.k8s.io"


@pytest.fixture(scope="module", autouse=True)
def controllers(cluster):
    cluster.start_controller_manager()
    for kind in ("ServiceMonitor", "PrometheusRule"):
        cluster.install_crd(manifests.crd(kind, "monitoring.coreos.com"))
    lock = manifests.lease("kube-controller-manager", "kube-system", {})
    wait_for(lambda: cluster.api.exists(lock), "the controller manager to lead")


def kubectl(cluster, *arguments, text=None):
    command = [programs.find("kubectl"), f"--kubeconfig={cluster.admin_kubeconfig}", *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def admitted_pods(cluster, namespace, count=1):
    """The namespace enforces the restricted level, so pods exist only if they meet it."""
    path = f"/api/v1/namespaces/{namespace}/pods"
    wait_for(lambda: len(cluster.api.request(path)["items"]) == count, f"{count} pods in {namespace}")


def leave_stuck(cluster, target):
    target["metadata"]["finalizers"] = ["lab.example/hold"]
    cluster.api.create(target)
    cluster.api.delete(target)


def not_covered(scrape):
    return scrape.active("informer_failing", "resource", source="self", reason="forbidden")


def inputs_up(pod, expected):
    def state():
        return {labels["input"]: up for labels, up in pod.scrape().series("input_up")}

    pod.wait_until(lambda: state() == dict.fromkeys(expected, 1))


def may_list(cluster, token, path):
    try:
        return bool(cluster.client(token).request(path))
    except ApiError as error:
        if error.status != 403:
            raise
        return False


def store_serving_secret(cluster, namespace):
    pair = cluster.ca.issue("kube-vitals", ["127.0.0.1"])
    files = {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": cluster.ca.pem}
    data = {name: encoded(content) for name, content in files.items()}
    cluster.api.create(manifest("v1", "Secret", "serving", namespace) | {"data": data})


def test_the_default_install_covers_known_operators_but_no_credentials_until_the_notes_are_followed(cluster):
    restricted_namespace(cluster, "bare")
    assert "other operators to rbac.apiGroups" in install(cluster, "bare")
    admitted_pods(cluster, "bare")
    cluster.install_crd(manifests.crd("Widget", "shop.example"))
    leave_stuck(cluster, manifest("shop.example/v1", "Widget", "stuck", "default"))
    for kind in ("ExternalSecret", "SecretStore"):
        cluster.install_crd(manifests.crd(kind, "external-secrets.io"))
    leave_stuck(cluster, manifest("external-secrets.io/v1", "ExternalSecret", "stuck", "default"))

    with Pod(cluster, "bare", "kube-vitals-bare") as pod:
        pod.wait_ready()
        inputs_up(pod, ["discovery", "leases", "webhooks", "finalizers", "apiserver_metrics", "controllers"])
        scrape = pod.expect("finalizer_objects", 1, resource="externalsecrets")
        assert not_covered(scrape) == {"secrets", "secretstores", "servicemonitors", "widgets"}

        values = run("rbac", "-o", "values", f"--kubeconfig={cluster.admin_kubeconfig}").stdout
        install(cluster, "bare", yaml.safe_load(values), "--reset-then-reuse-values")

        pod.expect("finalizer_objects", 1, resource="widgets")
        pod.wait_until(lambda: not_covered(pod.scrape()) == {"secrets"})
        assert not may_list(cluster, pod.token, "/api/v1/secrets")
        assert pod.token not in pod.output()


def test_the_plain_manifests_apply_and_take_the_printed_role(cluster):
    cluster.install_crd(manifests.crd("Gadget", "plain.example"))
    kubectl(cluster, "apply", f"--filename={DEPLOY}/manifests/kube-vitals.yaml")
    if programs.KUBERNETES_MINOR >= 29:
        kubectl(cluster, "apply", f"--filename={DEPLOY}/manifests/flowschema.yaml")
    admitted_pods(cluster, "kube-vitals")
    token = cluster.token("kube-vitals", "kube-vitals")
    assert not may_list(cluster, token, "/apis/plain.example/v1/gadgets")

    role = run("rbac", f"--kubeconfig={cluster.kubeconfig(token)}").stdout
    kubectl(cluster, "apply", "--filename=-", text=role)

    wait_for(lambda: may_list(cluster, token, "/apis/plain.example/v1/gadgets"), "the new right")
    assert may_list(cluster, token, "/api/v1/pods")
    assert not may_list(cluster, token, "/api/v1/secrets")


def test_the_full_install_and_its_removal(cluster):
    restricted_namespace(cluster, "full")
    install(cluster, "full", STACK)
    admitted_pods(cluster, "full", 2)

    def installed():
        kinds = "servicemonitors,prometheusrules,networkpolicies,poddisruptionbudgets,configmaps,clusterrolebindings"
        found = kubectl(cluster, "get", kinds, "-n=full", "-l=app.kubernetes.io/instance=kube-vitals-full", "-o=json")
        return {item["kind"] for item in json.loads(found)["items"]}

    assert len(installed()) == 6
    helm("uninstall", "kube-vitals-full", "--namespace=full", f"--kubeconfig={cluster.admin_kubeconfig}")
    assert not installed()


def test_one_value_covers_the_custom_resources_that_exist_at_each_upgrade(cluster):
    for group in ("open.example", "keys.example", "aws.vault.example", "notvault.example"):
        cluster.install_crd(manifests.crd("Item", group))
    restricted_namespace(cluster, "lookup")
    rbac = {"coverCustomResources": True, "excludeGroups": ["keys.example", "*.vault.example"]}
    notes = install(cluster, "lookup", {"rbac": rbac})
    assert "open.example" in notes and "keys.example" not in notes
    token = cluster.token("lookup", "kube-vitals-lookup")
    wait_for(lambda: may_list(cluster, token, "/apis/open.example/v1/items"), "the right")
    assert may_list(cluster, token, "/apis/notvault.example/v1/items")

    cluster.install_crd(manifests.crd("Item", "later.example"))
    for path in ("/apis/keys.example/v1/items", "/apis/aws.vault.example/v1/items", "/apis/later.example/v1/items"):
        assert not may_list(cluster, token, path)
    install(cluster, "lookup", {}, "--reset-then-reuse-values")
    wait_for(lambda: may_list(cluster, token, "/apis/later.example/v1/items"), "the new right")
    assert not may_list(cluster, token, "/api/v1/secrets")


def test_the_notes_warn_until_alertmanager_lets_the_routes_see_every_namespace(cluster):
    cluster.install_crd(manifests.crd("AlertmanagerConfig", "monitoring.coreos.com", ["v1alpha1"]))
    restricted_namespace(cluster, "routed")

    def warning(**more):
        values = {"alertmanagerConfig": ROUTED["alertmanagerConfig"] | more}
        return install(cluster, "routed", values).partition("WILL NOT BE DELIVERED")[2].partition("\n")[0]

    def set_strategy(name):
        patch = json.dumps({"spec": {"alertmanagerConfigMatcherStrategy": {"type": name}}})
        kubectl(cluster, "patch", "alertmanager", "main", "-n=default", "--type=merge", f"--patch={patch}")

    assert "could not see" in warning()
    cluster.install_crd(manifests.crd("Alertmanager", "monitoring.coreos.com"))
    cluster.api.create(manifest("monitoring.coreos.com/v1", "Alertmanager", "main", "default") | {"spec": {}})
    assert "default/main has the matcher strategy OnNamespace." in warning()
    set_strategy("OnNamespaceExceptForAlertmanagerNamespace")
    assert warning() and not warning(namespace="default")
    set_strategy("None")
    assert not warning()


def test_the_notes_say_why_prometheus_will_not_pick_the_install_up(cluster):
    cluster.install_crd(manifests.crd("Prometheus", "monitoring.coreos.com"))
    restricted_namespace(cluster, "picked")

    def obstacles(**values):
        return install(cluster, "picked", values, "--dry-run=server").partition("WILL NOT PICK UP")[2].split("\n\n")[0]

    def add_prometheus(name, **spec):
        server = manifest("monitoring.coreos.com/v1", "Prometheus", name, "default") | {"spec": spec}
        kubectl(cluster, "create", "--filename=-", text=json.dumps(server))

    assert not obstacles()
    add_prometheus("narrow", ruleSelector={})
    assert "has no serviceMonitorSelector" in obstacles() and "only in its own namespace" in obstacles()
    by_release = {"matchLabels": {"release": "kps"}}
    everywhere = {"ruleNamespaceSelector": {}, "serviceMonitorNamespaceSelector": {}}
    add_prometheus("stack", ruleSelector=by_release, serviceMonitorSelector=by_release, **everywhere)
    for values in ({}, {"kubePrometheusStack": {"release": "wrong"}}):
        assert "ruleSelector of Prometheus default/stack, set kubePrometheusStack.release=kps" in obstacles(**values)
    assert not obstacles(kubePrometheusStack={"release": "kps"})


def test_inheriting_view_brings_aggregated_roles_but_no_secrets(cluster):
    cluster.install_crd(manifests.crd("Gizmo", "viewed.example"))
    role = manifest(f"{RBAC}/v1", "ClusterRole", "gizmos", labels={f"{RBAC}/aggregate-to-view": "true"})
    cluster.api.create(role | {"rules": [{"apiGroups": ["viewed.example"], "resources": ["*"], "verbs": ["list"]}]})
    restricted_namespace(cluster, "view")
    install(cluster, "view", {"rbac": {"inheritView": True}})
    token = cluster.token("view", "kube-vitals-view")
    wait_for(lambda: may_list(cluster, token, "/apis/viewed.example/v1/gizmos"), "the aggregated right")
    assert not may_list(cluster, token, "/api/v1/secrets")


def test_a_namespace_admin_can_install_with_roles_alone(cluster):
    for name in ("team-a", "team-b"):
        restricted_namespace(cluster, name)
        leave_stuck(cluster, manifests.config_map("stuck", name))
        kubectl(cluster, "create", "rolebinding", "own", "-n", name, "--clusterrole=cluster-admin", "--user=lead")
    leave_stuck(cluster, manifests.config_map("elsewhere"))
    install(cluster, "team-a", {"namespaces": ["team-a", "team-b"]}, "--kube-as-user=lead")
    admitted_pods(cluster, "team-a")

    with Pod(cluster, "team-a", "kube-vitals-team-a") as pod:
        pod.wait_ready()
        inputs_up(pod, ["discovery", "leases", "finalizers", "controllers"])
        scrape = pod.expect("finalizer_objects", 2)
        assert scrape.active("finalizer_objects", "namespace") == {"team-a", "team-b"}
        assert not may_list(cluster, pod.token, "/api/v1/configmaps")
        built_in = {labels["resource"] for labels, _ in scrape.series("informer_failing", group="")}
        assert not_covered(scrape) & built_in == {"secrets"}


def test_the_audit_listener_and_a_password_behind_tls(cluster):
    restricted_namespace(cluster, "audit")
    store_serving_secret(cluster, "audit")
    cluster.api.create(manifest("v1", "Secret", "audit-token", "audit") | {"stringData": {"token": "t0ken" * 8}})
    users = {"prometheus": bcrypt.hashpw(b"hunter2", bcrypt.gensalt(4)).decode()}
    web = {"tls_server_config": TLS, "basic_auth_users": users}
    install(cluster, "audit", {**AUDITED, "webConfig": web, "extraArgs": ["--log.level=debug"]})
    admitted_pods(cluster, "audit")
    trust = cluster.ca.client_context()
    events = json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "items": []}).encode()

    with Pod(cluster, "audit", "kube-vitals-audit") as pod:
        pod.wait_ready()
        for url, body, login in [
            (f"https://127.0.0.1:{pod.port}/metrics", None, f"Basic {encoded(b'prometheus:hunter2')}"),
            (f"https://127.0.0.1:{pod.ports['audit']}/audit", events, f"Bearer {'t0ken' * 8}"),
        ]:
            method, headers = "POST" if body else "GET", {"Content-Type": "application/json"}
            fetch(url, method, body, {**headers, "Authorization": login}, trust)
            with pytest.raises(ApiError, match="401"):
                fetch(url, method, body, headers, trust)
            assert login.split()[1] not in pod.output()
        assert pod.token not in pod.output()


def test_probes_pass_where_client_certificates_are_required(cluster, tmp_path):
    restricted_namespace(cluster, "mutual")
    store_serving_secret(cluster, "mutual")
    values = {"webConfig": {"tls_server_config": MUTUAL_TLS}, "secretMounts": ["serving"]}
    install(cluster, "mutual", {**values, "namespaces": ["mutual"]})
    scraper = cluster.ca.client_context()
    scraper.load_cert_chain(*cluster.ca.issue("prometheus").write(tmp_path / "client"))

    with Pod(cluster, "mutual", "kube-vitals-mutual") as pod:
        pod.wait_ready()
        assert b"kubevitals_build_info" in fetch(f"https://127.0.0.1:{pod.port}/metrics", context=scraper)
