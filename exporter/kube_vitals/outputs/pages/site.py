"""Serve the pages. What can change is copied on the event loop; then pages are rendered in a thread, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from aiohttp import web

from kube_vitals.engine.alerts import NOTES
from kube_vitals.engine.findings import Report
from kube_vitals.engine.vitals import Vitals
from kube_vitals.outputs.latest import Shared
from kube_vitals.outputs.pages import controllers, incident, incidents, rendering
from kube_vitals.outputs.pages.addresses import Address, AddressError
from kube_vitals.outputs.pages.controllers import Roster
from kube_vitals.outputs.pages.rendering import Frame, Page
from kube_vitals.serving.guard import is_trusted
from kube_vitals.subjects.webhooks.state import WebhookSignal

Draft = Callable[[Frame], Page]
Drafter = Callable[..., Awaitable[Draft]]


class Site:
    def __init__(self, vitals: Vitals, reports: Mapping[bool, Shared[Report]]) -> None:
        """`reports` are by whether the reader is trusted."""
        self._vitals, self._reports = vitals, reports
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
            "/history": self._history,
            "/history/": self._history,
            r"/{path:[\s\S]*}": self._nowhere,
        }
        for path, drafter in pages.items():
            if path != self._vitals.settings.web.telemetry_path:
                app.router.add_get(path, partial(self._answer, drafter))

    async def _answer(self, drafter: Drafter, request: web.Request) -> web.Response:
        url, telemetry_path = request.rel_url, self._vitals.settings.web.telemetry_path
        report = await self._reports[is_trusted(request)].get()
        try:
            address, draft = Address.parse(url, telemetry_path), await drafter(**request.match_info)
        except AddressError as error:
            address, draft = Address.plain(url, telemetry_path), partial(_problem, 400, str(error))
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
        webhooks, uptime = self._vitals.get(WebhookSignal), self._vitals.clock.monotonic() - self._vitals.started
        lacking_pods = {failure.workload for failure in webhooks.workloads.blocked()} if webhooks else set()
        return partial(incident.one, name=name, uptime=uptime, lacking_pods=lacking_pods)

    async def _controllers(self) -> Draft:
        return partial(controllers.table, roster=await self._roster.get())

    async def _controller(self, namespace: str, kind: str, name: str) -> Draft:
        roster = await self._roster.get()
        return partial(controllers.one, name=f"{kind} {namespace}/{name}", found=roster.profile(namespace, kind, name))

    async def _coverage(self) -> Draft:
        return lambda frame: Page(frame.render("coverage.html"))

    async def _runbooks(self) -> Draft:
        return lambda frame: Page(frame.render("runbooks.html"))

    async def _history(self) -> Draft:
        return incidents.history

    async def _nowhere(self, path: str) -> Draft:
        return partial(_problem, 404, "There is no page at this address.")


def _problem(status: int, cause: str, frame: Frame) -> Page:
    return Page(frame.render("problem.html", cause=cause), status)
