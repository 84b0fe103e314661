"""The commands: where the API client, the subjects' watches and the outputs are wired together."""

import asyncio
import logging
import math
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TypeVar

from kube_vitals import __version__
from kube_vitals.assembly import assemble, diagnose
from kube_vitals.engine import coverage
from kube_vitals.engine.findings import Cluster, Report
from kube_vitals.engine.vitals import Vitals
from kube_vitals.impact.effects import Answer
from kube_vitals.impact.question import Question
from kube_vitals.impact.watch import holdings
from kube_vitals.kube import capacity
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.clock import ClusterClock
from kube_vitals.kube.credentials.access import Credentials
from kube_vitals.kube.discovery import Discoverer
from kube_vitals.kube.errors import ApiError
from kube_vitals.model import text
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import Discovery
from kube_vitals.outputs import web
from kube_vitals.outputs.collector import Activity, VitalsCollector
from kube_vitals.serving.config import WebConfig
from kube_vitals.serving.listener import listen
from kube_vitals.settings import Settings
from kube_vitals.subjects.audit import watch as audit_watch
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.controllers import watch as controller_watch
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.deletions import watch as deletion_watch
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.leases import watch as lease_watch
from kube_vitals.subjects.leases.state import LeaseSignal
from kube_vitals.subjects.loads import watch as load_watch
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.policies import watch as policy_watch
from kube_vitals.subjects.policies.state import PolicySignal
from kube_vitals.subjects.server import watch as server
from kube_vitals.subjects.server.state import ApiServers
from kube_vitals.subjects.types import watch as type_watch
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.webhooks import watch as webhook_watch
from kube_vitals.subjects.webhooks.state import WebhookSignal
from kube_vitals.subjects.work import watch as work_watch
from kube_vitals.subjects.work.state import WorkSignal
from kube_vitals.subjects.writes import watch as write_watch
from kube_vitals.subjects.writes.state import WriteSignal

log = logging.getLogger(__name__)
T = TypeVar("T")

# A check that is asked to be shorter than its first sync takes waits up to this much longer for it.
_CHECK_OVERTIME = 60.0
_CHECK_GIVES_UP_AFTER = 3.0
_CHECK_TICK = 0.1
_PROGRESS_INTERVAL = 5.0

_WATCHES = {
    TypeSignal: type_watch.running,
    LeaseSignal: lease_watch.running,
    WebhookSignal: webhook_watch.running,
    PolicySignal: policy_watch.running,
    DeletionSignal: deletion_watch.running,
    ControllerSignal: controller_watch.running,
    ApiServers: server.running,
    LoadSignal: load_watch.running,
    WorkSignal: work_watch.running,
    WriteSignal: write_watch.running,
    AuditSignal: audit_watch.running,
}


@asynccontextmanager
async def watching(context: Context) -> AsyncIterator[None]:
    async with AsyncExitStack() as running:
        tasks = await running.enter_async_context(context.tasks())
        tasks.start("heartbeat", partial(context.client.keep_heartbeat, context.vitals.note_outage))
        for kind, watch in _WATCHES.items():
            if kind in context.vitals.signals:
                await running.enter_async_context(watch(context))
        yield


@asynccontextmanager
async def _connected(settings: Settings, credentials: Credentials | None = None) -> AsyncIterator[Context]:
    capacity.raise_open_files_limit()
    clock = ClusterClock()
    credentials = credentials or await Credentials.load(settings.kubeconfig, settings.context)
    async with ApiClient(credentials, clock, settings.acting_as) as client:
        vitals = assemble(settings, clock)
        vitals.cluster = Cluster(credentials.context, client.server)
        yield Context(client, vitals)


async def _logged_in(settings: Settings) -> Credentials:
    """For a command that runs once: no request's time-out starts until the person has logged in."""
    credentials = await Credentials.load(settings.kubeconfig, settings.context)
    await credentials.log_in()
    return credentials


async def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT."""
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    if settings.web.telemetry_path in web.FIXED_PATHS:
        raise UsageError(f"--web.telemetry-path: {settings.web.telemetry_path} is taken by another route")
    web_config = WebConfig.load(settings.web.config_file)
    async with _connected(settings) as context, AsyncExitStack() as running:
        client, vitals = context.client, context.vitals
        await running.enter_async_context(holdings.running(context))
        await running.enter_async_context(watching(context))
        activity = Activity(client.requests, client.refusals, lambda: len(asyncio.all_tasks()))
        collector = VitalsCollector(vitals, activity)
        (await running.enter_async_context(context.tasks())).start("history", collector.latest.keep_history)
        routes = web.application(vitals, collector)
        address = settings.web.listen_address
        await running.enter_async_context(listen(routes, address, web_config, open_paths=web.HEALTH_PATHS))
        log.info("started", extra={"fields": {"version": __version__, "server": client.server}})
        await stopping.wait()
        log.info("stopping")


async def check(settings: Settings, duration: float, show_progress: Callable[[str], None]) -> Report:
    """Watch for `duration` seconds, and say what is wrong."""
    return await look(settings, duration, show_progress, diagnose)


async def look(
    settings: Settings,
    duration: float,
    show_progress: Callable[[str], None],
    read: Callable[[Vitals], T],
    *,
    count_finalizers: bool = False,
) -> T:
    """Watch for `duration` seconds, and call `read` while the watches are still open."""
    credentials = await _logged_in(settings)
    credentials.before_prompt = lambda: show_progress("")
    async with _connected(settings, credentials) as context, watching(context):
        vitals, clock = context.vitals, context.vitals.clock
        show_progress(f"Watching {context.client.server} for {text.duration(duration)}")
        started = shown = clock.monotonic()
        while (elapsed := clock.monotonic() - started) < duration or not vitals.ready():
            if credentials.prompting:
                # The check waits for the plugin, and the spinner returns as soon as it is done.
                started, shown = started + _CHECK_TICK, -math.inf
            elif elapsed > duration + _CHECK_OVERTIME or (vitals.outage and elapsed > _CHECK_GIVES_UP_AFTER):
                break
            elif clock.monotonic() - shown > _PROGRESS_INTERVAL:
                shown = clock.monotonic()
                left = f"{duration - elapsed:.0f}s left" if elapsed < duration else "waiting for the last lists"
                show_progress(f"Seen {coverage.checked(vitals)}; {left}")
            await asyncio.sleep(_CHECK_TICK)
        if (servers := vitals.get(ApiServers)) and servers.up:
            await server.read_once(context)
        if count_finalizers:
            await holdings.count_once(context)
        return read(vitals)


async def impact(settings: Settings, question: Question, show_progress: Callable[[str], None]) -> Answer:
    # Not at the top, where the exporter would hold a MiB of code that it never runs.
    from kube_vitals.impact.watch.answering import answer
    from kube_vitals.impact.watch.targets import read_files

    listed = read_files(question.files)
    credentials = await _logged_in(settings)
    question = question._replace(namespace=question.namespace or credentials.namespace)
    async with _connected(settings, credentials) as context, watching(context):
        return await answer(context, question, listed, show_progress)


async def discover(settings: Settings) -> Discovery:
    async with _connected(settings, await _logged_in(settings)) as context:
        try:
            return await Discoverer(context.client).discover()
        except ApiError as error:
            raise UsageError(f"cannot discover the types of {context.client.server}: {error}") from None
