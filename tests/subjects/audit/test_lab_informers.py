"""Real client-go informers, seen through the real API server's audit webhook."""

import json
import os
import re
import subprocess
from datetime import datetime

import pytest

from lab import exporter, manifests, programs
from lab.link import Link
from lab.waiting import wait_for
from tests.subjects.audit.audited_lab import CONTROLLER_MANAGER, WITHOUT_STREAMING

SECRETS, SECRET_BYTES = 120, 100_000
SYNC_SECONDS = 15
# client-go logs that it is listing before it waits for its own rate limiter, which the API server cannot see.
SECRETS_READER = ("--controllers=garbagecollector", "-v=3", "--kube-api-qps=1000", "--kube-api-burst=1000")


@pytest.fixture(scope="module")
def narrow_link(lab):
    for number in range(SECRETS):
        lab.cluster.api.create(manifests.secret(f"large-{number}", "default", os.urandom(SECRET_BYTES)))
    with Link(lab.cluster.apiserver.port, bytes_per_second=SECRETS * SECRET_BYTES / SYNC_SECONDS) as link:
        yield link


def logged_at(process, message):
    line = rf"^I(\d{{4}} [\d:.]+) .*{message}.*\*v1\.Secret\b"
    found = re.search(line, process.output(), re.MULTILINE)
    return found and datetime.strptime(f"2000{found[1]}Z", "%Y%m%d %H:%M:%S.%f%z").timestamp()


def sync_seconds_in_own_log(process):
    if programs.KUBERNETES_MINOR < 28:
        # Its only record is the trace of a list that took over 10 s.
        trace = r'"Reflector ListAndWatch".*\(total time: (\d+)ms\)'
        return max(map(int, wait_for(lambda: re.findall(trace, process.output()), "a trace"))) / 1000
    populated = wait_for(lambda: logged_at(process, "Caches populated"), "the Secrets cache to fill")
    return populated - logged_at(process, "Listing and watching")


def test_a_throttled_secrets_informer_is_timed_to_within_two_percent_of_its_own_log(lab, narrow_link):
    flags = (*SECRETS_READER, *WITHOUT_STREAMING, "--leader-elect=false")
    secrets = {"source": "audit", "controller": CONTROLLER_MANAGER, "resource": "secrets"}
    with lab.cluster.start_controller_manager(*flags, url=narrow_link.url) as manager:
        truth = sync_seconds_in_own_log(manager)
        scrape = lab.exporter.expect("informer_syncs_total", 1, **secrets)
    measured = scrape.value("informer_sync_duration_seconds", **secrets)
    print(f"audit stream {measured:.3f}s, own log {truth:.3f}s")
    assert truth > 10
    assert measured == pytest.approx(truth, rel=0.02)
    assert scrape.value("informer_synced", **secrets) == 1

    slowest = json.loads(exporter.run("audit", "-o", "json", lab.log).stdout)["informers"][0]
    assert (slowest["controller"], slowest["resource"]) == (CONTROLLER_MANAGER, "secrets")
    assert slowest["slowest_sync_seconds"] == pytest.approx(measured, abs=1e-5)


def test_a_controller_that_dies_during_its_list_again_and_again_is_unsynced(lab, narrow_link):
    token, labels = lab.account("dying", "list", "watch")
    flags = (*SECRETS_READER, *WITHOUT_STREAMING)
    for life in (1, 2, 3):
        assert lab.exporter.scrape().value("informer_synced", resource="secrets", **labels) is None
        with lab.run_as(token, "kube-controller-manager", *flags, url=narrow_link.url) as manager:
            manager.wait_until(lambda: logged_at(manager, "Listing and watching"))
            lab.exporter.expect("informer_syncs_total", life, resource="services", **labels)
    scrape = lab.exporter.expect("informer_synced", 0, resource="secrets", **labels)
    assert scrape.value("informer_syncs_total", resource="secrets", **labels) == 0
    assert scrape.value("informer_sync_duration_seconds", resource="secrets", **labels) is None


def test_a_forbidden_informer_is_unsynced_until_it_is_given_its_rights(lab):
    token, labels = lab.account("unbound")
    labels |= {"resource": "nodes"}
    with lab.run_as(token, "kube-scheduler"):
        scrape = lab.exporter.expect("informer_failing", 1, reason="forbidden", **labels)
        assert scrape.value("informer_synced", **labels) == 0
        role = manifests.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "unbound")
        lab.cluster.api.patch(role, {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}]})
        scrape = lab.exporter.expect("informer_synced", 1, **labels)
    assert not scrape.active("informer_failing", "reason", **labels)
    assert scrape.value("informer_sync_failures_total", reason="forbidden", **labels) >= 3
    assert scrape.value("informer_sync_duration_seconds", **labels) > 2


def test_a_streaming_controller_is_counted_and_fails_when_its_type_is_removed(lab):
    crd = lab.cluster.install_crd(manifests.crd("Ingress", "removed.lab.io"))
    token, labels = lab.account("streaming", "list", "watch")
    gates = [flag.replace("false", "true") for flag in WITHOUT_STREAMING]
    with lab.run_as(token, "kube-controller-manager", "--controllers=garbagecollector", *gates):
        lab.exporter.expect("informer_synced", 1, group="removed.lab.io", **labels)
        lab.cluster.api.delete(crd)
        lab.exporter.expect("informer_failing", 1, group="removed.lab.io", reason="not_found", **labels)
        scrape = lab.exporter.expect("informer_syncs_total", 1, resource="services", **labels)
    assert scrape.value("informer_synced", group="removed.lab.io", **labels) == 0
    assert not scrape.series("informer_sync_failures_total", resource="services", **labels)
    # Other servers refuse to stream, and the list that the client falls back to can be timed.
    server_streams = programs.KUBERNETES_MINOR == 32 or programs.KUBERNETES_MINOR >= 34
    assert (scrape.value("informer_sync_duration_seconds", resource="services", **labels) is None) == server_streams


def test_kubectl_pollers_and_the_exporter_make_no_series(lab):
    token, labels = lab.account("person", "get", "list", "watch")
    kubectl = [programs.find("kubectl"), f"--kubeconfig={lab.cluster.kubeconfig(token)}"]
    kubectl.append(f"--cache-dir={lab.cluster.path('cache')}")
    # This runs a real informer until it gives up.
    waited = subprocess.run(
        [*kubectl, "wait", "--for=delete", "namespace/default", "--timeout=1s"], capture_output=True, check=False
    )
    assert b"timed out" in waited.stderr
    script = lab.cluster.client(token, user_agent="python-requests/2.32")
    for _ in range(5):
        script.request("/api/v1/pods?limit=500")
        with pytest.raises(OSError, match="404"):
            script.request("/apis/absent.lab.io/v1/widgets")
    # Events arrive in order, so once this sync shows, all of the above has been seen.
    version = script.request("/api/v1/nodes?limit=500&resourceVersion=0")["metadata"]["resourceVersion"]
    script.raw(f"/api/v1/nodes?watch=true&timeoutSeconds=1&resourceVersion={version}")
    scrape = lab.exporter.expect("informer_synced", 1, resource="nodes", **labels)
    assert [found["resource"] for found, _ in scrape.series("informer_synced", **labels)] == ["nodes"]
    assert not scrape.series("informer_synced", source="audit", controller="admin")
