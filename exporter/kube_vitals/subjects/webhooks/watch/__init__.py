"""Watch webhook configurations, and only those Services and endpoints that they name."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import cycle

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.informer import Informer, OnChange
from kube_vitals.kube.listing import read_one
from kube_vitals.kube.tasks import Tasks
from kube_vitals.model.cache import Key
from kube_vitals.model.events import Event
from kube_vitals.model.resources import ENDPOINT_SLICES, EVENTS, SERVICES, ServedType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.webhooks import catalog
from kube_vitals.subjects.webhooks.objects import EndpointSlice, Service, WebhookConfiguration, Workload
from kube_vitals.subjects.webhooks.problems import Backend, is_service_name, served_ports
from kube_vitals.subjects.webhooks.state import WebhookSignal
from kube_vitals.subjects.webhooks.watch import tls_probe
from kube_vitals.subjects.webhooks.workloads import FailedCreate

_WORKLOAD_ROUND = 5.0
_WORKLOAD_READS_PER_ROUND = 10
_SERVICE_CODEC = Codec(Service, lambda service: service)
_SLICE_CODEC = Codec(EndpointSlice, served_ports)
_WORKLOAD_CODEC = Codec(Workload, lambda workload: workload)


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal = context.vitals.of(WebhookSignal)
    watches = WebhookWatches(context, signal)
    context.crd_observers.append(OnChange(watches.follow_services))
    async with context.tasks() as tasks:
        tasks.start("webhooks", watches.run)
        tasks.start("webhook problems", partial(_note_problems, signal))
        if context.vitals.settings.probe_webhook_tls:
            tasks.start("tls probe", partial(tls_probe.run, signal))
        yield


async def _note_problems(signal: WebhookSignal) -> None:
    while True:
        signal.note_problems()
        await asyncio.sleep(1)


class WebhookWatches:
    def __init__(self, context: Context, signal: WebhookSignal) -> None:
        self._context = context
        self._signal = signal
        self._service_tasks: Tasks[Key] = context.tasks()

    async def run(self) -> None:
        client, gate = self._context.client, self._context.signal_gate
        async with self._service_tasks, self._context.tasks() as tasks:
            for phase, cache in self._signal.admission.items():
                path = ServedType(catalog.CONFIGURED_BY[phase], "v1", False).path()
                codec = Codec(WebhookConfiguration, partial(catalog.of_configuration, phase))
                tasks.start(
                    path, Informer(client, path, codec, cache, gate, observers=[OnChange(self.follow_services)]).run
                )
            for namespace, events in self._signal.workloads.events.items():
                path = ServedType(EVENTS, "v1", True).path(namespace)
                selectors = {"fieldSelector": "reason=FailedCreate"}
                tasks.start(
                    path, Informer(client, path, Codec(Event, FailedCreate.of), events, gate, selectors=selectors).run
                )
            await self._read_workloads()

    def follow_services(self) -> None:
        self._signal.note_configurations()
        wanted = {key for webhook in self._signal.webhooks() if (key := webhook.service) and is_service_name(key)}
        for key in self._service_tasks.stop_all_but(wanted):
            del self._signal.backends[key]
        for key in wanted:
            if key not in self._service_tasks:
                backend = self._signal.backends[key] = Backend()
                self._service_tasks.start(key, partial(self._watch_service, key, backend))

    async def _watch_service(self, key: Key, backend: Backend) -> None:
        client, gate = self._context.client, self._context.signal_gate
        namespace, name = key
        by_name = {"fieldSelector": f"metadata.name={name}"}
        by_owner = {"labelSelector": f"kubernetes.io/service-name={name}"}
        services, slices = (ServedType(type_, "v1", True).path(namespace) for type_ in (SERVICES, ENDPOINT_SLICES))
        await asyncio.gather(
            Informer(client, services, _SERVICE_CODEC, backend.service, gate, selectors=by_name).run(),
            Informer(client, slices, _SLICE_CODEC, backend.slices, gate, selectors=by_owner).run(),
        )

    async def _read_workloads(self) -> None:
        """No Event says that a workload has recovered, so look at those that an Event accuses, a few at a time."""
        workloads = self._signal.workloads
        while True:
            workloads.forget_old_reads()
            suspects = [failure for failure in workloads.suspects() if failure.readable]
            await asyncio.sleep(0 if suspects else 1)
            for failure, turn in zip(suspects, cycle(range(_WORKLOAD_READS_PER_ROUND))):
                ref = failure.workload
                served, key = ServedType(ref.type, "v1", True), (ref.namespace, ref.name)
                try:
                    workload = await read_one(self._context.client, served, key, _WORKLOAD_CODEC, 10)
                    lacks_pods = bool(workload and workload.lacks_pods() and not workload.metadata.ignored)
                    workloads.note_read(
                        failure, lacks_pods=lacks_pods, deployment=workload.deployment if workload else ""
                    )
                except ApiError as error:
                    workloads.note_failed_read(failure, error.failure)
                if turn == _WORKLOAD_READS_PER_ROUND - 1 or failure is suspects[-1]:
                    await asyncio.sleep(_WORKLOAD_ROUND)
