"""What is read only about a controller that looks ill: Events, logs and waiting objects."""

import asyncio
from contextlib import suppress
from urllib.parse import quote

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import field_is
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import EVENTS, PODS, ServedType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import looping
from kube_vitals.subjects.controllers.known_failures import KnownFailure, recognise
from kube_vitals.subjects.controllers.loops import Failing
from kube_vitals.subjects.controllers.pod_events import Hindrance, Sighting, killed_by_probe
from kube_vitals.subjects.controllers.pods import Container, PodRecord, Run
from kube_vitals.subjects.controllers.reconciled import ReconciledObject
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.past import SIGHTING
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import CreateFailure, WorkloadId

LOG_LINES = 100
LOG_BYTES = 256 * 1024
_LOG_TIMEOUT = 4.0
_PODS_PER_ROUND = 20
_CONFIRMED_PER_TYPE = 3
_CONFIRMATIONS_PER_ROUND = 10
# A controller retries at least this often, so an older refusal is stale.
_REFUSAL_LASTS = 20 * 60


_WAITING_CLASS = Codec(ReconciledObject, lambda found: found.class_ if found.lags and not found.is_set_aside else None)
_ANSWERED_CLASS = Codec(ReconciledObject, lambda found: None if found.lags else found.class_)


class Evidence:
    """A read that fails here only leaves a finding less exact, so it is no gap. Logs are: a flag asked for them."""

    def __init__(self, source: Source, signal: ControllerSignal) -> None:
        self._source = source
        self._signal = signal
        self._explained: set[tuple[str, str, float]] = set()
        self._refusals = Backlog[WorkloadId](source.clock, asyncio.Event())
        self._hindrances = Backlog[str](source.clock, asyncio.Event())
        self._places = asyncio.Semaphore(4)

    async def gather(self) -> None:
        known, now = self._signal.directory.known, self._source.clock.now()
        crashes, pending = {}, {}
        for controller in self._signal.controllers():
            record, live = controller.record, controller.live_pods()
            for failing in looping(controller, now)[:3]:
                crashes[failing.pod.uid, failing.container.name, failing.streak.last.ended] = controller, failing
            creating = [pod for pod in live if pod.awaits_kubelet][:3] if controller.unready_since else []
            controller.hindrances = {pod.uid: why for pod in creating if (why := controller.hindrances.get(pod.uid))}
            for pod in creating:
                pending[pod.uid] = controller, pod
                self._hindrances.add(pod.uid)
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
        reads += [
            self._read_hindrance(*pending[uid]) for uid in self._hindrances.take(_PODS_PER_ROUND) if uid in pending
        ]
        await asyncio.gather(*reads, self._confirm_waiting())

    async def _explain(self, controller: Controller, failing: Failing) -> None:
        pod, container, streak = failing
        run, key = streak.last, (pod.uid, container.name)
        if run.reason == "oom_killed" and not streak.guessed:
            return
        async with self._places:
            events = await self._events_of(controller, pod)
            says_little = run.reason != "oom_killed" and (not run.failure or run.failure.reason == "panic")
            wants_log = self._signal.settings.read_logs and says_little and not run.start_error
            failure = await self._read_log(controller, container, run) if wants_log else None
        earlier = reversed(controller.runs_of(pod.name, container.name))
        before = next((known for known in earlier if known.probed and known.ended >= streak.since), None)
        ended = run._replace(failure=failure or run.failure)
        # A loop that is as old as its pod owns all the pod's Events.
        since = streak.since if streak.since > pod.created else 0
        probed = run.reason != "oom_killed" and killed_by_probe(ended, before, since, events)
        controller.explain_run(run, failure, probed=probed)
        # The kubelet first backs off after the second exit.
        backoffs = [one.first - run.seconds for one in events if one.reason == "BackOff"]
        if streak.guessed and backoffs and controller.streaks.get(key) is streak:
            controller.streaks[key] = streak._replace(since=min(run.ended, *backoffs), guessed=False)

    async def _read_hindrance(self, controller: Controller, pod: PodRecord) -> None:
        async with self._places:
            found = Hindrance.among(await self._events_of(controller, pod))
        self._hindrances.done(pod.uid, fruitful=found != controller.hindrances.get(pod.uid))
        others = {uid: why for uid, why in controller.hindrances.items() if uid != pod.uid}
        controller.hindrances = others | ({pod.uid: found} if found else {})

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
            refusals = await self._events(workload.namespace, workload.name, "reason=FailedCreate")
        newest = max(refusals, key=lambda refusal: refusal.last, default=None)
        fresh = newest is not None and self._source.clock.now() - newest.last < _REFUSAL_LASTS
        controller.refused_pods = CreateFailure(newest.first, newest.message) if newest and fresh else None
        self._refusals.done(workload, fruitful=controller.refused_pods != before)

    async def _events_of(self, controller: Controller, pod: PodRecord) -> list[Sighting]:
        """A StatefulSet's earlier pods had the same name."""
        return [one for one in await self._events(controller.workload.namespace, pod.name) if one.uid in ("", pod.uid)]

    async def _events(self, namespace: str, name: str, *terms: str) -> list[Sighting]:
        selector = ",".join((field_is("involvedObject.name", name), *terms))
        try:
            return list((await self._source.all(EVENTS, namespace, SIGHTING, fieldSelector=selector)).values())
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
