"""What is read only about a controller that looks ill: Events, logs and waiting objects."""

import asyncio
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import field_is
from kube_vitals.model.cache import Key
from kube_vitals.model.dated import unix
from kube_vitals.model.events import Event
from kube_vitals.model.resources import EVENTS, PODS, ServedType
from kube_vitals.model.text import shortened
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import looping
from kube_vitals.subjects.controllers.known_failures import KnownFailure, recognise
from kube_vitals.subjects.controllers.pods import Container, Run
from kube_vitals.subjects.controllers.reconciled import ReconciledObject
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import CreateFailure, WorkloadId

LOG_LINES = 100
LOG_BYTES = 256 * 1024
_LOG_TIMEOUT = 4.0
_CONFIRMED_PER_TYPE = 3
_CONFIRMATIONS_PER_ROUND = 10
# A controller retries at least this often, so an older refusal is stale.
_REFUSAL_LASTS = 20 * 60


class _Sighting(NamedTuple):
    first: float
    last: float
    message: str

    @classmethod
    def of(cls, event: Event) -> "_Sighting | None":
        series = event.series.last_observed_time if event.series else None
        times = list(filter(None, map(unix, (event.first_timestamp, event.last_timestamp, event.event_time, series))))
        return cls(min(times), max(times), shortened(event.message)) if times else None


_EVENT = Codec(Event, _Sighting.of)
_WAITING_CLASS = Codec(ReconciledObject, lambda found: found.class_ if found.lags and not found.is_set_aside else None)
_ANSWERED_CLASS = Codec(ReconciledObject, lambda found: None if found.lags else found.class_)


class Evidence:
    """A read that fails here only leaves a finding less exact, so it is no gap. Logs are: a flag asked for them."""

    def __init__(self, source: Source, signal: ControllerSignal) -> None:
        self._source = source
        self._signal = signal
        self._explained: set[tuple[str, str, float]] = set()
        self._refusals = Backlog[WorkloadId](source.clock, asyncio.Event())
        self._places = asyncio.Semaphore(4)

    async def gather(self) -> None:
        known, now = self._signal.directory.known, self._source.clock.now()
        crashes = {}
        for controller in self._signal.controllers():
            record, live = controller.record, controller.live_pods()
            for _, container in looping(controller, now)[:3] if controller.runs else ():
                if run := container.last_run:
                    crashes[run.pod, run.container, run.ended] = controller, container, run
            # A Deployment's own status says why it gets no pods.
            if (
                record.id.kind in ("StatefulSet", "DaemonSet")
                and controller.unready_since
                and len(live) < record.wanted
            ):
                self._refusals.add(record.id)
            else:
                controller.refused_pods = None
        reads = [self._explain(*crashes[key]) for key in crashes.keys() - self._explained]
        self._explained = set(crashes)
        reads += [self._read_refusal(known[workload]) for workload in self._refusals.take() if workload in known]
        await asyncio.gather(*reads, self._confirm_waiting())

    async def _explain(self, controller: Controller, container: Container, run: Run) -> None:
        if run.reason == "oom_killed":
            return
        async with self._places:
            kills = await self._events(controller.workload.namespace, run.pod, "Killing")
            probed = any(
                kill.message.removeprefix("Init ").lower().startswith(f"container {run.container} failed")
                and kill.first <= run.ended + 2
                and kill.last >= run.started
                for kill in kills
            )
            wants_log = self._signal.settings.read_logs and not run.failure
            failure = await self._read_log(controller, container, run) if wants_log else None
        controller.explain_run(run, failure, probed=probed)

    async def _read_log(self, controller: Controller, container: Container, run: Run) -> KnownFailure | None:
        path = f"{ServedType(PODS, 'v1', True).path(controller.workload.namespace)}/{quote(run.pod, safe='')}/log"
        params = {
            "container": run.container,
            "previous": "false" if container.terminated else "true",
            "tailLines": str(LOG_LINES),
            "limitBytes": str(LOG_BYTES),
        }
        try:
            async with self._source.client.open(
                "get", path, params, {"Accept": "*/*"}, timeout=_LOG_TIMEOUT
            ) as exchange:
                tail = await exchange.read(2 * LOG_BYTES)
        except ApiError as error:
            # The answer is the kubelet's, and may quote the log.
            hint = "it needs `get` on pods/log" if error.status == 403 else f"the last read got HTTP {error.status}"
            self._signal.log_failure = error.failure._replace(message=hint if error.status else "the last read failed")
            return None
        self._signal.log_failure = None
        return recognise(tail.decode(errors="replace"))

    async def _read_refusal(self, controller: Controller) -> None:
        workload, before = controller.workload, controller.refused_pods
        async with self._places:
            refusals = await self._events(workload.namespace, workload.name, "FailedCreate")
        newest = max(refusals, key=lambda refusal: refusal.last, default=None)
        fresh = newest is not None and self._source.clock.now() - newest.last < _REFUSAL_LASTS
        controller.refused_pods = CreateFailure(newest.first, newest.message) if newest and fresh else None
        self._refusals.done(workload, fruitful=controller.refused_pods != before)

    async def _events(self, namespace: str, name: str, reason: str) -> list[_Sighting]:
        selector = f"{field_is('involvedObject.name', name)},reason={reason}"
        try:
            return list((await self._source.all(EVENTS, namespace, _EVENT, fieldSelector=selector)).values())
        except ApiError:
            return []

    async def _confirm_waiting(self) -> None:
        signal, reads = self._signal, 0
        discovery, ownership = signal.types.discovery, signal.directory.ownership
        horizon = self._source.clock.now() - signal.settings.stuck_after
        for type_, writes in [item for item in signal.status_writes.items() if item[1].waiting]:
            served = discovery.types.get(type_) if discovery else None
            due = sorted(writes.unanswered().items(), key=lambda item: item[1].since)[:_CONFIRMED_PER_TYPE]
            for key, waiting in due if signal.is_watched(type_) else ():
                is_known = waiting.confirmed and not waiting.touched
                if not served or is_known or waiting.since > horizon or reads == _CONFIRMATIONS_PER_ROUND:
                    continue
                if ownership.of_status(type_, writes.manager, key[0]):
                    reads += 1
                    with suppress(ApiError):
                        waits = await self._waits(served, key)
                        if writes.waiting.get(key) is waiting:
                            writes.note_read(key, waits=waits)

    async def _waits(self, served: ServedType, key: Key) -> bool:
        """A controller skips the objects of another class on purpose."""
        source, scope = self._source, self._signal.settings.scope
        class_ = await source.one(served.type, key, _WAITING_CLASS, served.version)
        if class_ is None:
            return False
        siblings = source.pages(served.type, key[0] if scope.namespaces else "", _ANSWERED_CLASS, served.version)
        answered = (await anext(siblings)).kept.values()
        return not answered or class_ in answered
