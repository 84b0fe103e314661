"""Controllers, their loads and their work under faults. `make soak` repeats most of these."""

import asyncio

import pytest

from kube_vitals.subjects.loads import objects as inflight
from lab import manifests, programs
from lab.exporter import Exporter
from lab.gateway import Gateway, status
from lab.incidents import loading
from lab.incidents.controllers import RBAC
from lab.incidents.fleet_scene import FleetScene
from lab.link import Link
from lab.node import Node
from lab.waiting import wait_for
from tests.support import reading

ROLE = manifests.manifest(f"{RBAC}/v1", "ClusterRole", "vitals")
RIGHTS = [reading("*"), {"nonResourceURLs": ["/metrics", inflight.PATH], "verbs": ["get"]}]
FOLLOWED = "pods,*.apps,*.rbac.authorization.k8s.io,serviceaccounts,services,configmaps,apiservices.*,secrets,kind0s.*"


@pytest.fixture(scope="module")
def scene(cluster):
    return FleetScene(cluster, healthy=20)


@pytest.fixture(scope="module")
def exporter(cluster, scene):
    kubeconfig = cluster.kubeconfig(cluster.service_account("vitals", RIGHTS))
    with Exporter(kubeconfig, f"--resources.include={FOLLOWED}", "--stuck-after=30s") as running:
        scene.caught_up(running.wait_ready())
        yield running
        assert "Traceback" not in running.output()


def test_a_rollout_of_all_at_once(scene, exporter):
    with scene.without_false_findings(exporter):
        scene.fleet.roll_out()
    assert exporter.scrape().value("controller_restarts_total") == 0


def test_controllers_come_and_go_under_ever_new_names(scene, exporter):
    with scene.without_false_findings(exporter):
        for _ in range(3):
            names = scene.fleet.add(15)
            scene.caught_up(exporter)
            scene.fleet.remove(names)
    assert not any(f'"{name}' in exporter.scrape().text for name in names)


def test_failing_work_is_found_although_the_watch_opens_long_after_the_list(cluster, stack, scene, exporter):
    async def unavailable(request):
        return status(503, "not yet") if request.path.endswith("/kind0s") else None

    async def slow_to_watch(request):
        if request.path.endswith("/kind0s") and "watch" in request.query:
            if "sendInitialEvents" in request.query:
                return status(422, "no streaming lists")
            await asyncio.sleep(2)
        return None

    gateway = stack.enter_context(Gateway(cluster))
    gateway.fault = unavailable
    kubeconfig = cluster.kubeconfig(cluster.token("default", "vitals"), gateway.url)
    late = stack.enter_context(Exporter(kubeconfig, f"--resources.include={FOLLOWED}", "--stuck-after=30s"))
    late.wait_ready()
    gateway.fault = slow_to_watch
    scene.caught_up(late)


def restart_api_server(cluster):
    cluster.apiserver.kill()
    cluster.apiserver.start()
    cluster.apiserver.wait_ready()


def test_rights_are_revoked_and_restored(cluster, scene, exporter):
    with scene.without_false_findings(exporter):
        cluster.api.patch(ROLE, {"rules": [reading("leases", "namespaces")]})
        # An open watch outlives its right.
        restart_api_server(cluster)
        exporter.expect("informer_failing", 1, resource="pods", reason="forbidden")
        assert "pods" in {gap["what"] for gap in exporter.report()["not_covered"]}
        scene.fleet.add(2)
        scene.fleet.roll_out()
        cluster.api.patch(ROLE, {"rules": RIGHTS})
    exporter.expect("inflight_apiservers_read", int(programs.KUBERNETES_MINOR >= 28), timeout=45)


@pytest.mark.skipif(programs.KUBERNETES_MINOR < 28, reason="older API servers do not list what they are serving")
def test_the_api_server_restarts_in_the_middle_of_a_load(cluster, stack, scene, exporter):
    loading.create_secrets(cluster, "default", 80)
    node = stack.enter_context(Node(cluster))
    link = stack.enter_context(Link(cluster.apiserver.port, bytes_per_second=1_500_000))
    loading.start_bare_loader(cluster, node, link)
    load = {"source": "inflight", "resource": "secrets"}
    with scene.without_false_findings(exporter):
        (run,) = wait_for(lambda: node.runs(loading.deployment("default", "loader")), "the loader to start")
        exporter.expect("informer_synced", 0, **load)
        restart_api_server(cluster)

        def synced_by_its_log():
            claimed = exporter.scrape().value("informer_synced", **load)
            done = loading.logged_sync_seconds(run) is not None
            assert done or not claimed, "a load that was cut is no sync"
            return done

        wait_for(synced_by_its_log, "the client to load again", 120, interval=1)
        exporter.expect("informer_synced", 1, timeout=45, **load)
    assert [finding["kind"] for finding in exporter.report()["findings"] if "informer_not" in finding["kind"]] == []
