"""Count the live objects that carry finalizers, by listing their types again on a slow timer.

An event does not say whether its object had a finalizer before, so a running count would have to keep every such
object. Here an event costs one search for bytes, and only marks its type as changed.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from kube_vitals.event_loop import catch_up
from kube_vitals.impact.holdings import NEVER_COUNTED, HoldingSignal
from kube_vitals.impact.inventory import Inventory
from kube_vitals.impact.watch.metadata import InventoryCodec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import pages
from kube_vitals.kube.peeking import Change
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.context import Context

_TICK = 5.0
# A type is listed at most this often, and a large one so seldom that it costs this many objects a second.
_LEAST_PAUSE, _OBJECTS_PER_SECOND = 30.0, 20


class _Tally:
    """Observes one type's watch."""

    def __init__(self, signal: HoldingSignal, type_: ResourceType) -> None:
        self.stale, self.due = True, 0.0
        self._holds, self._type = signal.holds, type_

    def listed(self) -> None:
        self.stale = True

    def changed(self, change: Change) -> None:
        self.stale = self.stale or bool(self._holds.get(self._type)) or b"finalizers" in change.frame


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal = context.vitals.get(HoldingSignal)
    tallies: dict[ResourceType, _Tally] = {}

    def observe(type_: ResourceType) -> _Tally | None:
        return tallies.setdefault(type_, _Tally(signal, type_)) if signal and type_ not in NEVER_COUNTED else None

    async def keep_counting() -> None:
        while signal:
            await asyncio.sleep(_TICK)
            await catch_up()
            worth, now = dict(signal.worth_counting()), context.vitals.clock.monotonic
            for type_ in signal.holds.keys() - worth.keys():
                del signal.holds[type_]
            for type_ in tallies.keys() - signal.controllers.types.caches.keys():
                if is_custom(type_):  # the others' watches may start before discovery
                    del tallies[type_]
            for type_, objects in worth.items():
                if (tally := tallies.get(type_)) and (tally.stale or type_ not in signal.holds) and now() >= tally.due:
                    tally.stale, tally.due = False, now() + max(_LEAST_PAUSE, objects / _OBJECTS_PER_SECOND)
                    if not await _count(context, signal, type_):
                        tally.stale = True

    context.observers.append(observe)
    async with context.tasks() as tasks:
        if signal:
            tasks.start("live finalizers", keep_counting)
        yield


async def count_once(context: Context) -> None:
    if signal := context.vitals.get(HoldingSignal):
        for type_, _ in list(signal.worth_counting()):
            await _count(context, signal, type_)


async def _count(context: Context, signal: HoldingSignal, type_: ResourceType) -> bool:
    """A list that fails leaves the last count. The type's own watch reports the failure."""
    discovery, inventory = signal.controllers.types.discovery, Inventory()
    if not (served := discovery and discovery.types.get(type_)):
        return False
    codec = InventoryCodec(type_, inventory, held_only=True)
    with suppress(ApiError):
        for namespace in context.vitals.settings.scope.watched_namespaces if served.namespaced else ("",):
            async for _ in pages(context.client, served.path(namespace), codec):
                pass
        signal.holds[type_] = inventory.holds
        return True
    return False
