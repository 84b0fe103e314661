"""Serve the pages. What can change is copied on the event loop; then pages are rendered in a thread, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from kube_vitals.engine.alerts import NOTES
from kube_vitals.engine.findings import Report
from kube_vitals.engine.vitals import Vitals
from kube_vitals.outputs.latest import Shared
from kube_vitals.outputs.pages import controllers, incidents, rendering
from kube_vitals.outputs.pages.addresses import Address, AddressError
from kube_vitals.outputs.pages.controllers import Roster
from kube_vitals.outputs.pages.rendering import Frame, Page
from kube_vitals.outputs.past_incidents import PastIncidents

Draft = Callable[[Frame], Page]
Drafter = Callable[..., Awaitable[Draft]]


class Site:
    def __init__(self, vitals: Vitals, report: Shared[Report], past: PastIncidents) -> None:
        self._vitals, self._report, self._past = vitals, report, past
        self._roster = Shared(vitals.clock, self._judge_controllers)
        # Threads that render together would outvote the event loop for the interpreter's lock.
        self._one_at_a_time = asyncio.Lock()

    def add_to(self, app: web.Application) -> None:
        pages: dict[str, Drafter] = {
            "/": self._overview,
            "/incidents": self._overview,
            # A name may hold any character, a line break too.
            r"/incidents/{name:[\s\S]*}": self._incident,
            "/controllers": self._controllers,
            "/controllers/": self._controllers,
            "/controllers/{namespace}/{kind}/{name}": self._controller,
            "/coverage": self._coverage,
            "/coverage/": self._coverage,
            "/runbooks": self._runbooks,
            "/runbooks/": self._runbooks,
        }
        for path, drafter in pages.items():
            if path != self._vitals.settings.web.telemetry_path:
                app.router.add_get(path, partial(self._answer, drafter))

    async def _answer(self, drafter: Drafter, request: web.Request) -> web.Response:
        try:
            address = Address.parse(request.rel_url, self._vitals.settings.web.telemetry_path)
        except AddressError as error:
            return web.Response(status=400, text=f"{error}\n", headers=rendering.HEADERS)
        report = await self._report.get()
        draft = await drafter(**request.match_info)
        frame = Frame(report, address, self._vitals.ready())
        async with self._one_at_a_time:
            html, status = await asyncio.to_thread(draft, frame)
        return web.Response(text=html, status=status, content_type="text/html", headers=rendering.HEADERS)

    async def _judge_controllers(self) -> Roster:
        return Roster(self._vitals)

    async def _overview(self) -> Draft:
        return incidents.overview

    async def _incident(self, name: str) -> Draft:
        if name.partition("/")[0] in ("", NOTES):
            return incidents.overview
        return partial(incidents.one, name=name, past=dict(self._past.gone))

    async def _controllers(self) -> Draft:
        return partial(controllers.table, roster=await self._roster.get())

    async def _controller(self, namespace: str, kind: str, name: str) -> Draft:
        roster = await self._roster.get()
        return partial(controllers.one, name=f"{kind} {namespace}/{name}", found=roster.profile(namespace, kind, name))

    async def _coverage(self) -> Draft:
        return lambda frame: Page(frame.render("coverage.html"))

    async def _runbooks(self) -> Draft:
        return lambda frame: Page(frame.render("runbooks.html"))
