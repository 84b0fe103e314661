"""Serve the pages. What can change is copied on the event loop; then pages are rendered in a thread, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING

from aiohttp import web

from kube_vitals.outputs.latest import Shared
from kube_vitals.outputs.past_incidents import PastIncidents
from kube_vitals.signals.diagnosis.findings import Report
from kube_vitals.signals.vitals import Vitals

if TYPE_CHECKING:
    from kube_vitals.outputs.pages.site import Site

# Path -> the method of Site that answers. A name may hold any character, a line break too.
_PAGES = {
    "/": "overview",
    "/incidents": "overview",
    r"/incidents/{name:[\s\S]*}": "incident",
    "/controllers": "controllers",
    "/controllers/": "controllers",
    "/controllers/{namespace}/{kind}/{name}": "controller",
    "/coverage": "coverage",
    "/coverage/": "coverage",
    "/runbooks": "runbooks",
    "/runbooks/": "runbooks",
}


def add_to(app: web.Application, vitals: Vitals, report: Shared[Report], past: PastIncidents) -> None:
    site: Site | None = None

    def handler(page: str) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            nonlocal site
            if site is None:
                module = await asyncio.to_thread(import_module, "kube_vitals.outputs.pages.site")
                site = site or module.Site(vitals, report, past)
            return await site.answer(page, request)

        return handle

    for path, page in _PAGES.items():
        if path != vitals.settings.web.telemetry_path:
            app.router.add_get(path, handler(page))
