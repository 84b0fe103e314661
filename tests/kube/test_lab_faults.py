"""Faults in single requests, made by a gateway in front of the real API server."""

import asyncio
import itertools
import time

import pytest
from aiohttp import web

from lab import background, manifests
from lab.gateway import Gateway, expired_watch, status
from lab.incidents.scene import Scene
from lab.waiting import wait_for
from tests.support import HOLD, reading

SECRETS = {"group": "", "resource": "secrets"}
FEW_TYPES = "--resources.include=configmaps,secrets,pods"


@pytest.fixture(scope="module")
def scene(cluster):
    return Scene(cluster)


@pytest.fixture
def gateway(cluster, stack):
    return stack.enter_context(Gateway(cluster))


def on_secrets(fault, times=1):
    """Applies `fault` to the next requests for Secrets."""
    turns = itertools.count()

    async def limited(request):
        return await fault(request) if request.path == "/api/v1/secrets" and next(turns) < times else None

    return limited


def test_a_stream_is_cut_mid_frame(gateway, scene, start_exporter):
    gateway.fault = on_secrets(lambda request: gateway.forward(request, cut_after=100), times=2)
    exporter = start_exporter(FEW_TYPES, url=gateway.url)
    scene.caught_up(exporter)
    with scene.without_false_verdicts(exporter):
        gateway.fault = on_secrets(lambda request: gateway.forward(request, cut_after=100), times=2)
        gateway.drop_connections("secrets")
        scene.change()
    assert exporter.scrape().value("informer_sync_failures_total", reason="unavailable", **SECRETS) >= 3


def test_a_watch_gets_410(gateway, scene, start_exporter):
    exporter = start_exporter(FEW_TYPES, url=gateway.url)
    scene.caught_up(exporter)
    with scene.without_false_verdicts(exporter):
        gateway.fault = on_secrets(expired_watch)
        gateway.drop_connections("secrets")
        scene.change()
    assert exporter.scrape().value("informer_syncs_total", **SECRETS) == 2


def test_a_410_after_other_failures_is_no_failure_of_its_own(gateway, scene, start_exporter):
    """As after a restart: the API server first turns watches away, and then has forgotten their version."""
    exporter = start_exporter(FEW_TYPES, url=gateway.url)
    turns = itertools.count()

    async def restarting(request):
        return status(503, "starting") if next(turns) < 3 else await expired_watch(request)

    gateway.fault = on_secrets(restarting, times=4)
    gateway.drop_connections("secrets")
    scrape = exporter.expect("informer_syncs_total", 2, **SECRETS)
    assert scrape.active("informer_sync_failures_total", "reason", **SECRETS) == {"unavailable"}


def test_a_paged_list_gets_410(cluster, gateway, scene, start_exporter):
    for number in range(520):
        cluster.api.create(manifests.secret(f"filler-{number}", "kube-public", b""))
    expired = []

    async def fault(request):
        if "sendInitialEvents" in request.query:
            return status(422, "sendInitialEvents is forbidden for watch")
        if "continue" in request.query and not expired:
            expired.append(request.path)
            return status(410, "the continue parameter is too old")
        return None

    gateway.fault = fault
    exporter = start_exporter(FEW_TYPES, url=gateway.url)
    with scene.without_false_verdicts(exporter):
        scene.change()
    assert expired == ["/api/v1/secrets"]
    assert exporter.scrape().value("informer_sync_failures_total") is None


def test_a_429_storm_is_waited_out_as_told(gateway, scene, start_exporter):
    exporter = start_exporter(url=gateway.url)
    asked = []

    async def storm(request):
        if request.path == "/api/v1/secrets":
            asked.append(time.monotonic())
        return status(429, "too many requests", {"Retry-After": "2"})

    with scene.without_false_verdicts(exporter):
        scene.caught_up(exporter)
        gateway.fault = storm
        gateway.drop_connections()
        scene.change()
        exporter.expect("informer_failing", 1, reason="throttled", **SECRETS)
        wait_for(lambda: len(asked) >= 3, "three tries")
        gateway.fault = None
    assert min(later - earlier for earlier, later in itertools.pairwise(asked)) >= 1.99


def test_types_that_never_answer_hold_up_neither_the_others_nor_readiness(gateway, scene, start_exporter):
    answering = asyncio.Event()

    async def hang(request):
        # More types than may sync at a time.
        if request.path.startswith(("/apis/apps/v1/", "/apis/rbac.authorization.k8s.io/v1/", "/api/v1/secrets")):
            await answering.wait()

    async def answer():
        answering.set()

    gateway.fault = hang
    exporter = start_exporter(url=gateway.url)
    scrape = exporter.expect("informer_synced", 1, resource="pods")
    assert scrape.value("informer_synced", **SECRETS) == 0
    assert scrape.value("informer_failing", **SECRETS) is None, "it was ready before the time-out"
    with scene.without_false_verdicts(exporter):
        exporter.expect("informer_failing", 1, reason="timeout", **SECRETS)
        # Some types have asked again by now, and the fault is over only once those are answered too.
        background.run(answer())


def test_rights_are_revoked_and_restored(cluster, gateway, scene, start_exporter):
    rights = [reading("*"), {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]
    exporter = start_exporter(FEW_TYPES, token=cluster.service_account("revocable", rights), url=gateway.url)
    role = manifests.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "revocable")
    with scene.without_false_verdicts(exporter):
        scene.caught_up(exporter)
        cluster.api.patch(role, {"rules": []})
        exporter.expect("input_up", 0, input="apiserver_metrics")
        gateway.drop_connections()  # rights are checked only when a watch begins
        scrape = exporter.expect("informer_failing", 3, reason="forbidden")
        assert scrape.value("finalizer_objects") == 5, "nothing has shown that these are gone"
        assert exporter.expect("input_up", 1).active("input_up", "input") == {"discovery"}
        scene.change()
        cluster.api.patch(role, {"rules": rights})


def test_crds_are_created_and_deleted_in_a_loop(cluster, scene, start_exporter):
    exporter = start_exporter()
    crd = manifests.crd("Mayfly", "brief.example.com")
    with scene.without_false_verdicts(exporter):
        for turn in range(5):
            cluster.install_crd(crd)
            mayfly = manifests.manifest("brief.example.com/v1", "Mayfly", "one", "default", finalizers=["brief"])
            cluster.api.terminate(mayfly)
            if turn % 2:
                exporter.expect("finalizer_objects", 1, resource="mayflies")
            cluster.api.let_go(mayfly)
            cluster.api.delete(crd)
            wait_for(lambda: not cluster.api.exists(crd), "the CRD to go")
        wait_for(lambda: "brief.example.com" not in exporter.scrape().text, "its series to go")


def test_a_very_large_object_is_read_whole(cluster, gateway, scene, start_exporter):
    cluster.install_crd(manifests.crd("Blob", "large.example.com"))

    async def whole_objects(request):
        if "blobs" in request.path:
            return await gateway.forward(request.clone(headers={**request.headers, "Accept": "application/json"}))
        return None

    gateway.fault = whole_objects
    exporter = start_exporter(FEW_TYPES, "--resources.include=blobs.*", url=gateway.url)
    blob = manifests.manifest("large.example.com/v1", "Blob", "big", "default", finalizers=[f"{HOLD}-large"])
    with scene.without_false_verdicts(exporter):
        cluster.api.terminate(blob | {"spec": {"data": "x" * 1_500_000}})
        scrape = exporter.expect("finalizer_objects", 1, resource="blobs")
    assert scrape.value("informer_sync_failures_total", resource="blobs") is None


def test_a_frame_past_the_limit_is_refused_counted_and_logged(gateway, scene, start_exporter):
    async def endless_frame(_):
        return web.Response(body=(2**30).to_bytes(4), content_type="application/vnd.kubernetes.protobuf")

    exporter = start_exporter(FEW_TYPES, url=gateway.url)
    with scene.without_false_verdicts(exporter):
        scene.caught_up(exporter)
        gateway.fault = on_secrets(endless_frame)
        gateway.drop_connections("secrets")
        scene.change()
        exporter.expect("refusals_total", 1, limit="frame_size")
    assert "frame_size limit of 16 MiB" in exporter.output()
