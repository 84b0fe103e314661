"""A metadata informer for every served type, started and stopped as types come and go.

The list that checks a conversion webhook asks for an exact version, because the watch cache of Kubernetes 1.31 can drop
an object that it failed to convert. Before 1.34 etcd answers such a list; from 1.34 a snapshot of the cache does.
"""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from kube_vitals.engine.vitals import Vitals
from kube_vitals.kube.codecs import MetadataCodec
from kube_vitals.kube.discovery import Discoverer
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.informer import Informer, OnChange
from kube_vitals.kube.listing import pages
from kube_vitals.kube.pacing import wait
from kube_vitals.kube.tasks import Tasks
from kube_vitals.model.cache import Cache
from kube_vitals.model.records import Marked
from kube_vitals.model.resources import API_SERVICES, ResourceType, ServedType
from kube_vitals.model.server_metrics import WebhookId
from kube_vitals.model.sync import Reason
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.webhooks.state import WebhookSignal

log = logging.getLogger(__name__)

_DISCOVERY_INTERVAL = 15.0
# Discovery lags a little behind the change of a CRD or APIService, so look twice.
_LOOKS_AFTER_A_CHANGE = (0.5, 2.0)
_CONVERSION_CHECK_INTERVAL = 20.0


class TypeWatches:
    def __init__(self, context: Context, shared: Mapping[ResourceType, list[Cache[Marked]]]) -> None:
        """`shared` holds the caches of the types that another input watches already."""
        self._context = context
        self._signal = context.vitals.of(TypeSignal)
        self._settings = context.vitals.settings
        self._shared = shared
        self._codec = MetadataCodec(terminating="finalizers" in self._settings.collectors)
        self._informers: dict[ResourceType, list[Informer[Marked]]] = {}
        self._types_changed = asyncio.Event()

    def rediscover(self) -> None:
        self._types_changed.set()

    async def follow_discovery(self) -> None:
        client = self._context.client
        discoverer = Discoverer(client)
        self._informers.clear()  # after a crash, these have ended
        async with self._context.tasks() as tasks:
            looks: list[float] = []
            while True:
                try:
                    self._signal.discovered(await discoverer.discover())
                except ApiError as error:
                    if not self._signal.discovery_failure and not client.outage and error.status:
                        log.warning("discovery fails", extra={"fields": {"error": error.failure.message}})
                    self._signal.discovery_failure = error.failure
                    await client.pacing.rest(max(error.retry_after, 3))
                    continue
                self._reconcile(tasks)
                if not looks:
                    # Without aggregated discovery, a run takes a request per group: keep to one in two seconds.
                    await wait(self._types_changed, max(_DISCOVERY_INTERVAL, 2 * discoverer.cost))
                if self._types_changed.is_set():
                    self._types_changed.clear()
                    looks = list(_LOOKS_AFTER_A_CHANGE)
                if looks:
                    await asyncio.sleep(looks.pop(0) * max(1, discoverer.cost / 20))

    async def check_conversions(self) -> None:
        """When its conversion webhook breaks, a type's watch stays open and misses changes. Only a list shows it."""
        webhooks = self._context.vitals.get(WebhookSignal)
        errors_seen: dict[str, int] = {}
        while True:
            names = [name for _, name in self._signal.conversions.items]
            errors_seen = {name: errors for name, errors in errors_seen.items() if name in names}
            await asyncio.sleep(0 if names else 1)
            for name in names:
                await asyncio.sleep(max(_CONVERSION_CHECK_INTERVAL / len(names), 4))
                errors = webhooks.ledger.of(WebhookId(name, "conversion")).total.errors if webhooks else 0
                failed_since_last_look, errors_seen[name] = errors > errors_seen.get(name, errors), errors
                for informer in self._informers.get(ResourceType.parse(name), ()):
                    if informer.cache.synced and (failed_since_last_look or await self._cannot_convert(informer)):
                        informer.resync()

    def _is_converted(self, type_: ResourceType) -> bool:
        """The watch cache can drop an object that it failed to convert, and still answer consistent lists."""
        return ("", str(type_)) in self._signal.conversions.items

    async def _cannot_convert(self, informer: Informer[Marked]) -> bool:
        try:
            await anext(pages(self._context.client, informer.path, self._codec, size=100, from_storage=True))
        except ApiError as error:
            return error.failure.reason in (Reason.CONVERSION, Reason.TIMEOUT)
        return False

    def _reconcile(self, tasks: Tasks[tuple[ServedType, str]]) -> None:
        assert self._signal.discovery
        scope = self._settings.scope
        selected = [
            served
            for served in self._signal.discovery.types.values()
            if scope.selects(served) or served.type in self._settings.expected_types
        ]
        wanted = [
            (served, namespace)
            for served in selected
            for namespace in (scope.watched_namespaces if served.namespaced else ("",))
            if served.type not in self._shared
        ]
        for served, _ in tasks.stop_all_but(wanted):
            self._informers.pop(served.type, None)
        for served, namespace in wanted:
            if (served, namespace) not in tasks:
                shares = [share for sharer in self._context.sharers if (share := sharer(served.type))]
                observers = [observer for share in shares for observer in share.observers]
                observers += self._context.observers_of(served.type)
                if served.type == API_SERVICES:
                    observers.append(OnChange(self.rediscover))
                informer = Informer(
                    self._context.client,
                    served.path(namespace),
                    shares[0].codec if shares else self._codec,
                    Cache(),
                    self._context.type_gate,
                    observers=observers,
                    lists_from_storage=partial(self._is_converted, served.type),
                )
                self._informers.setdefault(served.type, []).append(informer)
                tasks.start((served, namespace), informer.run)
        self._signal.caches.clear()
        for served in selected:
            own = [informer.cache for informer in self._informers.get(served.type, ())]
            self._signal.caches[served.type] = own or self._shared[served.type]


async def until_watches_settle(vitals: Vitals) -> None:
    types, clock = vitals.of(TypeSignal), vitals.clock
    while not (types.settled() and all(cache.settled(clock.monotonic()) for _, cache in vitals.caches())):
        await asyncio.sleep(0.05)
