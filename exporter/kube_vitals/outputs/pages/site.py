"""What each page needs, gathered on the event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from kube_vitals.outputs.latest import Shared
from kube_vitals.outputs.pages import controllers, incidents, rendering
from kube_vitals.outputs.pages.addresses import Address, AddressError
from kube_vitals.outputs.pages.controllers import Roster
from kube_vitals.outputs.pages.rendering import Frame, Page
from kube_vitals.outputs.past_incidents import PastIncidents
from kube_vitals.signals.diagnosis.alerts import NOTES
from kube_vitals.signals.diagnosis.findings import Report
from kube_vitals.signals.vitals import Vitals

Draft = Callable[[Frame], Page]


class Site:
    def __init__(self, vitals: Vitals, report: Shared[Report], past: PastIncidents) -> None:
        self._vitals, self._report, self._past = vitals, report, past
        self._roster = Shared(vitals.clock, self._judge_controllers)
        # Threads that render together would outvote the event loop for the interpreter's lock.
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, page: str, request: web.Request) -> web.Response:
        try:
            address = Address.parse(request.rel_url, self._vitals.settings.web.telemetry_path)
        except AddressError as error:
            return web.Response(status=400, text=f"{error}\n", headers=rendering.HEADERS)
        report = await self._report.get()
        drafter: Callable[..., Awaitable[Draft]] = getattr(self, f"_{page}")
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
