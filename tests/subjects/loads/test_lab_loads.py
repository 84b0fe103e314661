"""Real client-go informers on a stock cluster, seen only through the API servers' requests in flight."""

import json
import sys
from types import SimpleNamespace

import pytest
from aiohttp import web

from kube_vitals.subjects.loads.objects import PATH
from lab import exporter, gateway, programs
from lab.cluster import FRESH_SIZES
from lab.exporter import Exporter
from lab.gateway import Gateway
from lab.incidents import loading
from lab.link import Link
from lab.node_runs import Program
from lab.waiting import wait_for

APISERVER_FLAGS = FRESH_SIZES
LISTS_REQUESTS = programs.KUBERNETES_MINOR >= 28
needs_the_page = pytest.mark.skipif(not LISTS_REQUESTS, reason="older API servers do not list what they are serving")
# Older API servers do not estimate sizes.
SIZES = [] if programs.KUBERNETES_MINOR >= 34 else ["--informer.probe=secrets"]
SYNC_SECONDS = 12
PAGER = """
import json, ssl, sys, time, urllib.request
url, token, ca = sys.argv[1:]
began, next_page = time.time(), ""
while next_page is not None:
    request = urllib.request.Request(f"{url}/api/v1/secrets?limit=70&continue={next_page}")
    request.add_header("Authorization", f"Bearer {token}")
    direct = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca))
    next_page = json.load(urllib.request.build_opener(*direct).open(request))["metadata"].get("continue")
print(time.time() - began, flush=True)
time.sleep(600)
"""


def narrow_link(cluster, port=None):
    speed = loading.SECRETS * loading.SECRET_BYTES / SYNC_SECONDS
    return cluster.stack.enter_context(Link(port or cluster.apiserver.port, bytes_per_second=speed))


def deploy(cluster, node, name, program, memory_limit=""):
    user = loading.create_account(cluster, "default", name)
    node.images[name] = program
    deployment = cluster.api.create(loading.deployment("default", name, memory_limit=memory_limit))
    labels = {"source": "inflight", "controller": user, "resource": "secrets"}
    return SimpleNamespace(labels=labels, run=lambda: wait_for(lambda: node.runs(deployment), f"{name} to run")[0])


def assert_timed(vitals, client, truth):
    measured = vitals.expect("informer_synced", 1, 150, **client.labels).value(
        "informer_sync_duration_seconds", **client.labels
    )
    print(f"{client.labels['controller']}: {measured:.1f}s, by its own log {truth:.1f}s")
    assert truth > 5
    assert measured == pytest.approx(truth, abs=4, rel=0.15)
    assert vitals.scrape().value("informer_syncs_total", **client.labels) == 1


def logged_seconds(client):
    return wait_for(lambda: loading.logged_sync_seconds(client.run()), "its cache to fill", 120)


def findings(vitals, kind):
    return [finding for finding in vitals.report()["findings"] if finding["kind"] == kind]


@pytest.fixture(scope="module")
def staged(cluster):
    cluster.start_controller_manager("--leader-elect=false", controllers="deployment,replicaset")
    with Exporter(cluster.admin_kubeconfig, *SIZES, "--informer.probe-interval=30s") as vitals:
        vitals.wait_ready()
        incident = loading.killed_while_loading_secrets(cluster)
        node = incident.node
        # Two healthy workloads share the dying one's account.
        node.images["webhook"] = node.images["autoscaler"] = Program(lambda _: ["sleep", "600"])
        for name in ("webhook", "autoscaler"):
            cluster.api.create(loading.deployment(loading.NAMESPACE, name, loading.CONTROLLER))
        yield SimpleNamespace(vitals=vitals, node=node, incident=incident)


@pytest.fixture(scope="module")
def clients(cluster, staged):
    def loader(**how):
        return loading.secrets_loader(cluster, narrow_link(cluster).url, **how)

    pager_url, tight = narrow_link(cluster).url, "150Mi" if loading.CAN_STREAM else "260Mi"
    pager = Program(lambda sandbox: [sys.executable, "-c", PAGER, pager_url, sandbox.token, cluster.ca_file])
    return SimpleNamespace(
        default=deploy(cluster, staged.node, "modern", loader(), tight),
        classic=deploy(cluster, staged.node, "classic", loader(streaming=False)),
        paged=deploy(cluster, staged.node, "pager", pager),
    )


@needs_the_page
def test_a_load_is_visible_while_it_runs(staged, clients):
    staged.vitals.expect("informer_synced", 0, **clients.default.labels)
    assert loading.logged_sync_seconds(clients.default.run()) is None


@needs_the_page
def test_streaming_classic_and_paged_lists_are_timed_as_their_own_logs_time_them(staged, clients):
    for client in (clients.default, clients.classic):
        assert_timed(staged.vitals, client, logged_seconds(client))
    assert_timed(staged.vitals, clients.paged, float(wait_for(clients.paged.run().process.output, "the last page")))


def test_one_finding_names_the_deployment_the_type_the_time_and_the_limit(cluster, staged):
    def finding():
        found = findings(staged.vitals, "controller_oom_killed")
        return found and ("while it loads secrets" in found[0]["summary"]) == LISTS_REQUESTS and found

    [killed] = wait_for(finding, "the controller to be reported", 120)
    words = " ".join([killed["summary"], *killed["evidence"]])
    assert f"Deployment {loading.NAMESPACE}/{loading.CONTROLLER} is killed for memory" in words
    assert "48 MiB" in words
    if LISTS_REQUESTS:
        assert "it had been loading them for" in words
        [informer] = wait_for(lambda: findings(staged.vitals, "informer_not_syncing"), "its informer", 120)
        assert informer["incident"] == killed["incident"]
        scrape = staged.vitals.scrape()
        assert scrape.value("informer_synced", controller=loading.USER, resource="secrets") == 0
        assert scrape.value("informer_syncs_total", controller=loading.USER, resource="secrets") == 0
    cluster.api.delete(staged.incident.deployment)
    staged.node.remove(staged.node.pods(staged.incident.deployment)[0])
    del staged.node.images[loading.CONTROLLER]


@needs_the_page
def test_a_watch_that_catches_up_and_a_one_off_list_are_no_informers(cluster, staged, clients):
    before = staged.vitals.expect("informer_synced", 1, **clients.default.labels)
    job = cluster.service_account("backup", [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}])
    link = cluster.stack.enter_context(Link(cluster.apiserver.port, bytes_per_second=15e6))
    for token, query in ((cluster.token("default", "modern"), "watch=1&resourceVersion=0&timeoutSeconds=4"), (job, "")):
        cluster.client(token, link.url).raw(f"/api/v1/secrets?{query}")
    after = staged.vitals.scrape()
    assert not after.series("informer_synced", controller="system:serviceaccount:default:backup")
    for metric in ("informer_synced", "informer_syncs_total", "informer_sync_duration_seconds"):
        assert after.value(metric, **clients.default.labels) == before.value(metric, **clients.default.labels)


@needs_the_page
def test_only_the_controller_near_its_limit_is_warned_of(staged, clients):
    [tight] = wait_for(lambda: findings(staged.vitals, "controller_memory_tight"), "the size of secrets", 150)
    assert (tight["controller"]["name"], clients.default.run().exit) == ("modern", None)
    scrape = staged.vitals.scrape()
    assert scrape.value("controller_load_bytes", workload="modern", resource="secrets") == pytest.approx(50e6, rel=0.05)
    low, high = (
        scrape.value("controller_memory_needed_bytes", workload="modern", bound=end) for end in ("low", "high")
    )
    assert 0.8 * low < clients.default.run().peak_memory < high


async def changed(_):
    return web.Response(text="Level, Schema\n")


async def huge(_):
    return web.Response(body=bytes(3 * 2**20))


async def missing(_):
    return gateway.status(404, "the server could not find the requested resource")


@pytest.mark.parametrize(
    ("answer", "detail"),
    [(missing, "HTTP 404"), (changed, "a form that is not known"), (huge, "limit of 2 MiB"), (None, "cannot get path")],
    ids=["missing", "changed", "too large", "forbidden"],
)
def test_a_page_that_cannot_be_used_is_not_covered_and_check_still_passes(cluster, answer, detail):
    rights = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}]
    token = None if answer else cluster.service_account("old-role", rights)
    with Gateway(cluster) as front:

        async def fault(request):
            return await answer(request) if answer and request.path == PATH else None

        front.fault = fault
        only_informers = [f"--no-collector.{name}" for name in ("controllers", "leases", "webhooks", "finalizers")]
        flags = ("--duration=1s", "--no-apiserver-metrics", "--resources.include=configmaps", *only_informers)
        result = exporter.run("check", "-o", "json", f"--kubeconfig={cluster.kubeconfig(token, front.url)}", *flags)
    assert result.returncode == 0, result.stdout
    assert [gap for gap in json.loads(result.stdout)["not_covered"] if detail in gap["detail"]]
    assert sum(request.startswith(PATH) for request in front.requests) == 1


def test_the_version_decides_whether_loads_are_covered(staged):
    gaps = [gap for gap in staged.vitals.report()["not_covered"] if "before Kubernetes 1.28" in gap["detail"]]
    scrape = staged.vitals.scrape()
    assert (scrape.value("inflight_apiservers_read"), not gaps) == (LISTS_REQUESTS, LISTS_REQUESTS)
    assert all(up for _, up in scrape.series("input_up"))


@needs_the_page
def test_a_load_on_one_of_two_api_servers_is_timed_behind_either_kind_of_balancer(cluster, staged):
    staged.vitals.kill()
    second = cluster.start_apiserver()
    with (
        Link([cluster.apiserver.port, second.port]) as by_connection,
        Gateway(cluster, [cluster.url, second.url]) as by_request,
        Exporter(cluster.kubeconfig(url=by_connection.url), "--apiserver-metrics.interval=5s") as first,
        Exporter(cluster.kubeconfig(url=by_request.url), "--apiserver-metrics.interval=5s") as other,
    ):
        for vitals in (first, other):
            assert vitals.wait_ready().expect("inflight_apiservers_read", 2).value("inflight_apiservers_known") == 2
        program = loading.secrets_loader(cluster, narrow_link(cluster, second.port).url)
        client = deploy(cluster, staged.node, "balanced", program)
        for vitals in (first, other):
            assert_timed(vitals, client, logged_seconds(client))
