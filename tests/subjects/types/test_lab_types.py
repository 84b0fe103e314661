import asyncio

import pytest
from aiohttp import web

from lab import manifests, programs
from lab.cluster import FRESH_SIZES
from lab.gateway import Gateway, status
from lab.incidents import founding
from lab.link import Link
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import HOLD, causes, has_causes, wait_for_finding

APISERVER_FLAGS = FRESH_SIZES


def converted_crd(cluster, kind, client_config):
    """Stored as v1, while v2 is preferred."""
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": client_config, "conversionReviewVersions": ["v1"]}}
    return cluster.install_crd(manifests.crd(kind, "convert.example.com", ["v1", "v2"], conversion=conversion))


def test_a_probe_shows_what_a_quick_metadata_list_hides(cluster, stack, start_exporter):
    founding.create_large_secrets(cluster, 120)
    link = stack.enter_context(Link(cluster.apiserver.port, bytes_per_second=1_000_000))
    exporter = start_exporter(
        "--informer.probe=secrets",
        "--threshold=InformerSyncSlow.longerThan=10s",
        "--no-apiserver-metrics",
        url=link.url,
    )
    scrape = exporter.expect("informer_synced", 1, source="probe", resource="secrets")
    probe, own = (
        scrape.value("informer_sync_duration_seconds", source=s, resource="secrets") for s in ("probe", "self")
    )
    assert probe > 12 > own, "12 MB cannot cross that link sooner"
    assert scrape.value("resource_objects", resource="secrets") == 120
    assert scrape.value("resource_size_bytes", resource="secrets") == pytest.approx(12_000_000, rel=0.02)
    assert "120 objects, 11.5 MiB" in " ".join(wait_for_finding(exporter, "informer_sync_slow", "secrets")["evidence"])


def test_the_api_server_tells_the_count_of_a_type_that_is_not_watched(cluster, start_exporter):
    cluster.api.create(manifests.pod("counted"))
    exporter = start_exporter("--resources.exclude=pods,*.apps")
    scrape = exporter.expect("resource_objects", 1, group="", resource="pods")
    assert scrape.value("informer_synced", resource="pods") is scrape.value("informer_synced", group="apps") is None
    if programs.KUBERNETES_MINOR >= 34:
        wait_for(lambda: exporter.scrape().value("resource_size_bytes", group="", resource="pods"), "a size estimate")


def test_an_expected_kind_is_missing_although_its_group_is_installed(cluster, start_exporter):
    cluster.install_crd(manifests.crd("Gateway", "partial.example.com"))
    exporter = start_exporter("--informer.expect=gateways.partial.example.com,tlsroutes.partial.example.com")
    labels = {"source": "self", "group": "partial.example.com", "resource": "tlsroutes"}
    scrape = exporter.expect("informer_failing", 1, reason="not_found", **labels)
    assert (scrape.value("informer_expected", **labels), scrape.value("informer_synced", **labels)) == (1, 0)
    assert scrape.value("informer_expected") == 2
    wait_for_finding(exporter, "informer_not_syncing", "tlsroutes")
    cluster.install_crd(manifests.crd("TLSRoute", "partial.example.com"))
    assert exporter.expect("informer_synced", 1, **labels).value("informer_failing", **labels) is None


def test_a_dead_conversion_webhook_fails_its_type_and_no_other(cluster, start_exporter):
    converted_crd(cluster, "Gadget", manifests.service_client_config("default", "gone", ca=cluster.ca.pem))
    cluster.api.create(manifests.manifest("convert.example.com/v1", "Gadget", "one", "default"))
    exporter = start_exporter()
    scrape = exporter.expect("informer_failing", 1, resource="gadgets", reason="conversion")
    assert scrape.value("informer_synced", resource="gadgets") == 0
    assert scrape.active("informer_failing", "resource") == {"gadgets"}
    labels = {"webhook": "gadgets.convert.example.com", "phase": "conversion"}
    assert scrape.active("webhook_problem", "reason", configuration=labels["webhook"], **labels) == {"service_missing"}
    wait_for(lambda: exporter.scrape().value("webhook_call_errors_total", **labels), "conversion errors")
    assert causes(wait_for_finding(exporter, "informer_not_syncing", "gadgets", has_causes)) == [labels["webhook"]]
    cluster.api.delete(manifests.manifest("convert.example.com/v1", "Gadget", "one", "default"))
    cluster.api.delete(manifests.crd("Gadget", "convert.example.com"))


def test_a_conversion_webhook_that_breaks_under_an_open_watch_is_noticed(cluster, stack, start_exporter):
    webhook = stack.enter_context(Webhook(cluster, "default", "convert"))
    converted_crd(cluster, "Widget", webhook.client_config)
    cluster.api.create(manifests.manifest("convert.example.com/v1", "Widget", "before", "default"))
    exporter = start_exporter("--no-apiserver-metrics", "--resources.include=widgets.*")
    exporter.expect("resource_objects", 1, resource="widgets")
    webhook.answer = lambda _: "error"
    cluster.api.terminate(
        manifests.manifest("convert.example.com/v1", "Widget", "missed", "default", finalizers=[HOLD])
    )
    scrape = exporter.expect("informer_failing", 1, resource="widgets", reason="conversion")
    assert scrape.value("resource_objects", resource="widgets") is None
    webhook.answer = lambda _: "allow"
    exporter.expect("finalizer_objects", 1, timeout=90, resource="widgets")


def test_a_watch_cache_that_dropped_an_unconvertible_object_is_not_believed(cluster, stack, start_exporter):
    """Kubernetes 1.31 does this only by a rare race, so a gateway plays its watch cache."""
    converted_crd(cluster, "Sprocket", manifests.service_client_config("default", "gone", ca=cluster.ca.pem))
    made = cluster.api.create(manifests.manifest("convert.example.com/v1", "Sprocket", "dropped", "default"))

    async def stale_cache(request):
        if not request.path.endswith("/sprockets") or request.query.get("resourceVersionMatch") == "Exact":
            return None
        if "sendInitialEvents" in request.query:
            return status(422, "sendInitialEvents is forbidden for watch")
        if "watch" in request.query:
            await web.StreamResponse(headers={"Content-Type": "application/json"}).prepare(request)
            await asyncio.Event().wait()
        return web.json_response({"metadata": {"resourceVersion": made["metadata"]["resourceVersion"]}, "items": None})

    gateway = stack.enter_context(Gateway(cluster))
    gateway.fault = stale_cache
    exporter = start_exporter("--no-apiserver-metrics", "--resources.include=sprockets.*", url=gateway.url)
    wait_for_finding(exporter, "informer_not_syncing", "sprockets")
    scrape = exporter.expect("informer_failing", 1, resource="sprockets", reason="conversion")
    assert scrape.value("resource_objects", resource="sprockets") is None
