"""Watch admission policies and their bindings, and look for the parameters that they name."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from kube_vitals.kube.codecs import Codec, MetadataCodec
from kube_vitals.kube.discovery import Discoverer
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.informer import Informer
from kube_vitals.kube.listing import pages
from kube_vitals.model.cache import Cache
from kube_vitals.model.resources import DNS_LABEL, Discovery, ServedType
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.policies.catalog import BINDING_TYPES, PHASES, POLICY_TYPES, Binding, ParamQuery, Policy
from kube_vitals.subjects.policies.objects import BindingObject, ParamKind, PolicyObject
from kube_vitals.subjects.policies.state import PolicySignal
from kube_vitals.subjects.types.state import TypeSignal

K = TypeVar("K")
V = TypeVar("V")

_REREAD_AFTER = 15.0
_REREAD_FORBIDDEN_AFTER = 300.0
_REDISCOVER_AFTER = 600.0
# At most five reads a second, and in the long run one a second.
_PAUSE = 0.2
_TIMEOUT = 5.0
# For the first reads of parameters, counted from when they begin.
_READINESS_WAITS = 5.0
_BINDING_CODEC = Codec(BindingObject, Binding.of)
_POLICY_CODEC = Codec(PolicyObject, Policy.of)
_PRESENCE_CODEC = MetadataCodec(terminating=False)


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal = context.vitals.of(PolicySignal)
    signal.first_reads_pending = True
    async with context.tasks() as tasks:
        tasks.start("policies", PolicyWatches(context, signal).run)
        yield


class PolicyWatches:
    def __init__(self, context: Context, signal: PolicySignal) -> None:
        self._context = context
        self._signal = signal
        self._clock = context.client.clock
        self._discoverer = Discoverer(context.client)
        self._own_discovery: tuple[float, Discovery] | None = None
        self._watches = context.tasks()
        self._read_at: dict[object, float] = {}
        self._first_read_at = math.inf

    async def run(self) -> None:
        signal = self._signal
        async with self._watches, AsyncExitStack() as cleanup:
            cleanup.callback(self._stop_holding_readiness, done=True)
            while True:
                discovery = await self._discovery()
                self._follow(discovery)
                watching = all(cache.settled(self._clock.monotonic()) for _, cache in signal.watches())
                bound = list(signal.bound())
                kinds = [each.param_kind for each in bound if each.param_kind]
                await self._refresh(signal.param_types, kinds, self._resolve)
                await self._refresh(
                    signal.params, (q for each in bound for q in signal.queries(each).values()), self._find
                )
                self._stop_holding_readiness(done=watching and bool(discovery or self._context.vitals.outage))
                await asyncio.sleep(0.05 if signal.first_reads_pending else 1)

    def _stop_holding_readiness(self, *, done: bool = False) -> None:
        if done or self._clock.monotonic() - self._first_read_at > _READINESS_WAITS:
            self._signal.first_reads_pending = False

    async def _discovery(self) -> Discovery | None:
        types = self._context.vitals.of(TypeSignal)
        if types.watches_types:
            self._stop_holding_readiness(done=bool(types.discovery_failure))
            return types.discovery
        if not self._own_discovery or self._clock.monotonic() - self._own_discovery[0] > _REDISCOVER_AFTER:
            try:
                self._own_discovery = self._clock.monotonic(), await self._discoverer.discover()
            except ApiError:
                self._stop_holding_readiness(done=True)
                await self._context.client.pacing.rest(_REREAD_AFTER)
        return self._own_discovery[1] if self._own_discovery else None

    def _follow(self, discovery: Discovery | None) -> None:
        """Older servers serve no policies, and most clusters bind none, so each watch starts only when it is of use."""
        signal, served = self._signal, discovery.types if discovery else {}
        wanted: list[ServedType] = []
        for phase in PHASES:
            bindings, policies = served.get(BINDING_TYPES[phase]), served.get(POLICY_TYPES[phase])
            if bindings:
                wanted.append(self._watch(bindings, _BINDING_CODEC, signal.bindings, phase))
            else:
                signal.bindings.pop(phase, None)
            if bindings and policies and signal.bindings[phase].items:
                wanted.append(self._watch(policies, _POLICY_CODEC, signal.policies, phase))
            else:
                signal.policies.pop(phase, None)
        self._watches.stop_all_but(wanted)

    def _watch(self, served: ServedType, codec: Codec[V], caches: dict[str, Cache[V]], phase: str) -> ServedType:
        if served not in self._watches:
            context, caches[phase] = self._context, Cache()
            self._watches.start(
                served, Informer(context.client, served.path(), codec, caches[phase], context.signal_gate).run
            )
        return served

    async def _refresh(self, known: dict[K, Any], wanted: Iterable[K], read: Callable[[K], Awaitable[object]]) -> None:
        keys = dict.fromkeys(wanted)
        for key in known.keys() - keys.keys():
            del known[key], self._read_at[key]
        for key in keys:
            last = known.get(key)
            forbidden = isinstance(last, Failure) and last.reason is Reason.FORBIDDEN
            wait = max(_REREAD_FORBIDDEN_AFTER if forbidden else _REREAD_AFTER, len(self._read_at))
            if key not in known or self._clock.monotonic() - self._read_at[key] > wait:
                self._first_read_at = min(self._first_read_at, self._clock.monotonic())
                try:
                    known[key] = await read(key)
                except ApiError as error:
                    known[key] = error.failure
                self._read_at[key] = self._clock.monotonic()
                self._stop_holding_readiness()
                await asyncio.sleep(_PAUSE)

    async def _resolve(self, kind: ParamKind) -> ServedType | None:
        return await self._discoverer.served_kind(kind.api_version, kind.kind)

    async def _find(self, query: ParamQuery) -> bool | Failure:
        scope = self._context.vitals.settings.scope
        if not (scope.selects(query.served) and scope.covers(query.namespace)):
            return Failure(Reason.OTHER, "--namespaces or --resources.* leaves them out")
        if query.namespace and not DNS_LABEL.fullmatch(query.namespace):
            return False
        name = re.sub(r"([\\,=])", r"\\\1", query.name)
        selector = {"fieldSelector": f"metadata.name={name}"} if name else {"labelSelector": query.labels}
        async for page in pages(
            self._context.client, query.served.path(query.namespace), _PRESENCE_CODEC, selector, 1, _TIMEOUT
        ):
            if page.objects:
                return True
        return False
