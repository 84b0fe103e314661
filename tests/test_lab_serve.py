import gzip
import json
import re
import subprocess
from collections import Counter

import pytest

from kube_vitals.outputs import metrics
from lab import manifests, programs
from lab.api import ApiError, fetch
from lab.exporter import Exporter, run
from lab.gateway import Gateway
from lab.leader import Leader
from lab.process import free_port
from lab.waiting import wait_for
from tests.support import HOLD, reading, stuck_config_map

INPUTS = {"discovery", "leases", "webhooks", "finalizers", "apiserver_metrics", "controllers"}


def test_a_healthy_cluster_has_every_input_up_and_every_type_synced(cluster, exporter):
    scrape = exporter.expect("input_up", len(INPUTS))
    assert scrape.active("input_up", "input") == INPUTS
    kubectl = [programs.find("kubectl"), f"--kubeconfig={cluster.admin_kubeconfig}", f"--cache-dir={cluster.folder}"]
    listed = subprocess.check_output([*kubectl, "api-resources", "--verbs=list,watch", "-o=name"], text=True).split()
    served = set(listed) - {"events", "events.events.k8s.io"}
    synced = exporter.expect("informer_synced", len(served)).series("informer_synced", source="self")
    assert {f"{labels['resource']}.{labels['group']}".rstrip(".") for labels, _ in synced} == served
    assert scrape.value("informer_failing") is None
    assert scrape.value("lease_state") is None, "an API server's identity is no leader lock"
    assert exporter.report()["findings"] == []


def test_metrics_pass_promtool_with_every_signal_present(cluster, exporter, namespace, temporary):
    stuck_config_map(cluster, "held", namespace)
    Leader(cluster.api, namespace, "leader").acquire()
    missing = manifests.service_client_config(namespace, "missing", ca=cluster.ca.pem)
    temporary(manifests.webhook_configuration("lint", "lint.example.com", missing, manifests.rule("nothing")))
    for metric in ("finalizer_objects", "lease_info"):
        exporter.expect(metric, 1, namespace=namespace)
    text = exporter.expect("webhook_problem", 1, configuration="lint").text
    done = subprocess.run([programs.find("promtool"), "check", "metrics"], input=text, text=True, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    declared = {metrics.PREFIX + metric.name for metric in metrics.ALL}
    assert set(re.findall(r"^# TYPE (kubevitals_\w+)", text, re.MULTILINE)) <= declared
    assert "_created" not in text


def test_openmetrics_and_gzip_are_negotiated(exporter):
    url = f"{exporter.url}/metrics"
    assert not fetch(url).endswith(b"# EOF\n")
    assert fetch(url, headers={"Accept": "application/openmetrics-text;version=1.0.0"}).endswith(b"# EOF\n")
    assert b"kubevitals_build_info" in gzip.decompress(fetch(url, headers={"Accept-Encoding": "gzip"}))


def test_types_are_followed_as_they_come_and_go(cluster, exporter):
    crd = cluster.install_crd(manifests.crd("Visitor", "passing.example.com"))
    exporter.expect("informer_synced", 1, resource="visitors")
    visitor = cluster.api.create(manifests.manifest("passing.example.com/v1", "Visitor", "one", "default"))
    exporter.expect("resource_objects", 1, resource="visitors")
    cluster.api.delete(visitor)
    exporter.expect("resource_objects", 0, resource="visitors")
    cluster.api.delete(crd)
    wait_for(lambda: "passing.example.com" not in exporter.scrape().text, "the type's series to go")


def test_pages_and_scrapes_make_no_api_call(cluster, stack, start_exporter):
    gateway = stack.enter_context(Gateway(cluster))
    exporter = start_exporter("--apiserver-metrics.interval=1h", url=gateway.url)
    exporter.expect("informer_synced", len(exporter.scrape().series("informer_synced")))
    gateway.requests.clear()
    for path in ("/metrics", "/", "/findings.json", "/healthz", "/readyz") * 10:
        fetch(exporter.url + path)
    # The heartbeat, discovery and rereads of expired leases go on, but none of them once for each round.
    assert max(Counter(gateway.requests).values(), default=0) < 5, gateway.requests
    # Old servers take a request per group for discovery. Every list and watch has a query, which may differ each time.
    assert len([request for request in gateway.requests if "?" in request]) < 10, gateway.requests


def test_sigterm_ends_it_cleanly(start_exporter):
    exporter = start_exporter("--log.format=json")
    assert exporter.terminate() == 0
    lines = [json.loads(line) for line in exporter.output().splitlines()]
    assert {line["level"] for line in lines} == {"info"}
    assert lines[-1]["msg"] == "stopping"


def test_a_port_in_use_is_one_line_and_a_failure(cluster, exporter):
    done = run("serve", f"--kubeconfig={cluster.admin_kubeconfig}", f"--web.listen-address=127.0.0.1:{exporter.port}")
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    assert str(exporter.port) in line
    assert "in use" in line


def test_an_unreachable_api_server_shows_in_input_up(cluster):
    with Exporter(cluster.kubeconfig(url=f"https://127.0.0.1:{free_port()}")) as exporter:
        scrape = exporter.wait_ready().scrape()
        assert {labels["input"]: up for labels, up in scrape.series("input_up")} == dict.fromkeys(INPUTS, 0)
        assert fetch(f"{exporter.url}/healthz") == b"ok\n"
        assert b"Cannot tell" in fetch(exporter.url)
        assert exporter.terminate() == 0


def test_switched_off_signals_leave_no_series_but_finalizers_keep_their_watches(cluster, namespace, start_exporter):
    stuck_config_map(cluster, "held", namespace)
    off = [f"--no-collector.{name}" for name in ("informers", "leases", "webhooks", "controllers")]
    exporter = start_exporter(*off)
    scrape = exporter.expect("finalizer_objects", 1, namespace=namespace)
    assert not re.search(r"^kubevitals_(informer|resource|lease|webhook|controller)_", scrape.text, re.MULTILINE)
    assert {labels["input"] for labels, _ in scrape.series("input_up")} == {"discovery", "finalizers"}


def test_the_telemetry_path_can_be_moved(start_exporter):
    exporter = start_exporter("--web.telemetry-path=/vitals", "--resources.include=pods")
    assert b"kubevitals_build_info" in fetch(f"{exporter.url}/vitals")
    with pytest.raises(ApiError, match="404"):
        exporter.scrape()


def test_namespaces_narrow_what_is_watched(cluster, namespace, start_exporter):
    cluster.api.create(manifests.namespace("elsewhere"))
    for where in (namespace, "kube-public", "elsewhere"):
        stuck_config_map(cluster, "scoped", where, "scoped.example.com/hold")
        Leader(cluster.api, where, "scoped").acquire()
    exporter = start_exporter(f"--namespaces={namespace},kube-public")
    scrape = exporter.expect("finalizer_objects", 2, finalizer="scoped.example.com/hold")
    assert scrape.active("lease_info", "namespace") == {namespace, "kube-public"}
    assert scrape.value("informer_synced", resource="configmaps") == 1
    assert scrape.value("informer_synced", resource="nodes") is None


def test_a_forbidden_type_is_not_covered_quietly_and_picked_up_once_granted(cluster, namespace, start_exporter):
    secret = manifests.secret("held", namespace, b"hunter2")
    secret["metadata"]["finalizers"] = [HOLD]
    cluster.api.terminate(secret)
    token = cluster.service_account("narrow", [reading("configmaps", "leases")])
    exporter = start_exporter("--no-collector.webhooks", "--no-apiserver-metrics", token=token)
    scrape = exporter.expect("informer_failing", 1, resource="secrets", reason="forbidden")
    assert scrape.active("input_up", "input") == {"discovery", "leases", "finalizers"}
    assert scrape.value("input_up", input="controllers") is None, "a role without pods raises no alert"
    assert ("secrets", "forbidden") in {(gap["what"], gap["reason"]) for gap in exporter.report()["not_covered"]}
    assert "level=warn" not in exporter.output()
    role = manifests.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "narrow")
    cluster.api.patch(role, {"rules": [reading("*")]})
    exporter.expect("finalizer_objects", 1, resource="secrets", namespace=namespace)
