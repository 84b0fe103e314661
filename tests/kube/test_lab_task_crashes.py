"""The real inputs in this process, with a fault planted in one task."""

from contextlib import AsyncExitStack

import pytest
from prometheus_client import generate_latest

from kube_vitals.app import watching
from kube_vitals.assembly import assemble
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.clock import ClusterClock
from kube_vitals.kube.credentials.access import Credentials
from kube_vitals.outputs.collector import Activity, VitalsCollector
from kube_vitals.settings import Settings
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.deletions.watch import claims
from kube_vitals.subjects.loads.watch import poller
from kube_vitals.subjects.types.state import TypeSignal
from lab import background, manifests, programs
from lab.exporter import Scrape
from lab.waiting import wait_for
from tests.support import HOLD


@pytest.fixture(scope="module")
def context(cluster):
    running = AsyncExitStack()

    async def start():
        settings, clock = Settings(str(cluster.admin_kubeconfig), stuck_after=0), ClusterClock()
        client = await running.enter_async_context(ApiClient(await Credentials.load(settings.kubeconfig, None), clock))
        started = Context(client, assemble(settings, clock))
        await running.enter_async_context(watching(started))
        return started

    yield background.run(start())
    background.run(running.aclose())


def value(context, metric, **labels):
    async def scrape():
        return generate_latest(VitalsCollector(context.vitals, Activity({}, {}, lambda: 0))).decode()

    return Scrape(background.run(scrape())).value(metric, **labels)


def test_after_a_crash_no_dead_watch_passes_for_synced(cluster, context, monkeypatch):
    wait_for(lambda: value(context, "informer_synced", resource="pods"), "pods to sync")
    with monkeypatch.context() as planted:
        planted.setattr(context.vitals.of(TypeSignal), "discovered", lambda _: 1 / 0)
        cluster.install_crd(manifests.crd("Trigger", "crash.example.com"))
        wait_for(lambda: value(context, "task_crashes_total", task="discovery"), "the crash to be counted")
        assert value(context, "informer_synced", resource="pods") == 0
    cluster.api.terminate(manifests.pod("held", finalizers=[HOLD]))
    wait_for(lambda: value(context, "finalizer_objects", resource="pods"), "pods to be watched again")
    assert value(context, "informer_synced", resource="pods") == 1
    assert len(context.vitals.of(TypeSignal).caches[("", "pods")]) == 1


def test_the_claims_task_crashes_once_and_carries_on(cluster, context, monkeypatch):
    def stuck_claim(name):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        cluster.api.terminate(manifests.manifest("v1", "PersistentVolumeClaim", name, "default") | {"spec": spec})

    def was_read(name):
        return ("default", name) in context.vitals.of(DeletionSignal).claim_users

    stuck_claim("first")
    wait_for(lambda: was_read("first"), "the first claim's pods to be read")
    with monkeypatch.context() as planted:
        planted.setattr(claims, "_PAUSE", None)
        wait_for(lambda: context.vitals.task_crashes["claims"], "the task to crash")
    context.vitals.of(DeletionSignal).claim_users["default", "first"] = ["from before the crash"]
    wait_for(
        lambda: context.vitals.of(DeletionSignal).claim_users["default", "first"] == [], "the claim to be read again"
    )
    assert context.vitals.task_crashes["claims"] == 1


@pytest.mark.skipif(programs.KUBERNETES_MINOR < 28, reason="the page lists requests in flight from 1.28")
def test_while_the_reader_of_requests_in_flight_crashes_no_server_counts_as_read(context, monkeypatch):
    wait_for(lambda: value(context, "inflight_apiservers_read"), "the page to be read")
    with monkeypatch.context() as planted:
        planted.setattr(poller, "parse", lambda _: 1 / 0)
        wait_for(lambda: value(context, "inflight_apiservers_read") == 0, "the crash to show")
    wait_for(lambda: value(context, "inflight_apiservers_read"), "the page to be read again")
