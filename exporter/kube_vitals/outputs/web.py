"""The exporter's routes. None of them calls the API."""

import asyncio
import gzip
from collections.abc import Callable
from functools import partial

from aiohttp import web
from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.registry import Collector

from kube_vitals.engine.findings import Report
from kube_vitals.engine.redaction import without_messages
from kube_vitals.engine.vitals import Vitals
from kube_vitals.event_loop import catch_up
from kube_vitals.outputs import report_json
from kube_vitals.outputs.collector import VitalsCollector
from kube_vitals.outputs.latest import Shared
from kube_vitals.outputs.pages.site import Site
from kube_vitals.serving.guard import is_trusted

HEALTH_PATHS = ("/healthz", "/readyz")
# The metrics may not be given one of these. They may take any other page's path.
FIXED_PATHS = ("/", "/findings.json", *HEALTH_PATHS)
_JSON_HEADERS = {
    "Content-Security-Policy": "default-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(vitals: Vitals, collector: VitalsCollector) -> web.Application:
    telemetry_path = vitals.settings.web.telemetry_path

    async def evaluated(get: Callable[[], Report]) -> Report:
        await catch_up()
        report = get()
        await catch_up()
        return report

    async def public_report() -> Report:
        return await asyncio.to_thread(without_messages, await reports[True].get())

    # By whether the reader is trusted.
    reports = {
        True: Shared(vitals.clock, partial(evaluated, collector.latest.with_history)),
        False: Shared(vitals.clock, public_report),
    }

    async def scrape(encode: Callable[[Collector], bytes], compress: bool) -> bytes:
        snapshot = collector.snapshot(await evaluated(collector.latest.get))

        def encoded() -> bytes:
            body = encode(snapshot)
            return gzip.compress(body, compresslevel=1) if compress else body

        return await asyncio.to_thread(encoded)

    async def report_as_json(trusted: bool) -> bytes:
        report = await reports[trusted].get()
        return await asyncio.to_thread(lambda: report_json.render(report).encode())

    scrapes: dict[tuple[str, bool], Shared[bytes]] = {}
    findings_json = {trusted: Shared(vitals.clock, partial(report_as_json, trusted)) for trusted in reports}

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        compress = gzip_accepted(request.headers.get("Accept-Encoding", ""))
        headers = {"Content-Type": content_type, "Vary": "Accept, Accept-Encoding"} | (
            {"Content-Encoding": "gzip"} if compress else {}
        )
        shared = scrapes.setdefault(
            (content_type, compress),
            Shared(vitals.clock, partial(scrape, encode, compress)),
        )
        return web.Response(body=await shared.get(), headers=headers)

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if vitals.ready() else web.Response(status=503, text="still syncing\n")

    async def findings(request: web.Request) -> web.Response:
        return web.Response(
            body=await findings_json[is_trusted(request)].get(),
            content_type="application/json",
            charset="utf-8",
            headers=_JSON_HEADERS,
        )

    app = web.Application()
    for path, handler in zip((*FIXED_PATHS[1:], telemetry_path), (findings, alive, ready, metrics), strict=True):
        app.router.add_get(path, handler)
    Site(vitals, reports).add_to(app)
    return app
