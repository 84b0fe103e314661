"""Read what stuck objects say of themselves: only those that a finding names, and within a fixed rate."""

import asyncio
import math
from collections.abc import AsyncIterator
from typing import TypeVar

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import pages, read_one
from kube_vitals.model import builtin_types
from kube_vitals.model.events import Event
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ATTACHMENTS, EVENTS, VOLUMES, ResourceType, ServedType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.deletions.objects import (
    Attachment,
    CustomObject,
    Explanation,
    PersistentVolume,
    Statement,
    VolumeAttachment,
)
from kube_vitals.subjects.deletions.state import Deletion, DeletionSignal
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.types.watch.metadata import until_watches_settle

T = TypeVar("T")

MAX_EXPLAINED = 100
_REQUESTS_A_SECOND = 5
# A new finding is read again soon, since its controller may be about to complain. Later the pause grows.
_REREAD_SOONEST, _REREAD_LATEST = 10.0, 120.0
# In the long run, objects are read no more often than one in this many seconds.
_SECONDS_AN_OBJECT = 3.0
_RELIST_ATTACHMENTS_AFTER = 30.0
_READINESS_WAITS = 5.0
_TIMEOUT = 10.0
# A complaint from long before the deletion is about something else.
_EVENT_MAY_PRECEDE_BY = 300
# Built-in types have no conditions about their deletion, and may hold secrets.
_NEVER_READ_WHOLE = builtin_types.NAMESPACED | builtin_types.CLUSTER_SCOPED | {ResourceType("", "secrets")}
_EVENT_CODEC = Codec(Event, Statement.of_event)
_CONDITION_CODEC = Codec(CustomObject, CustomObject.failing_condition)
_VOLUME_CODEC = Codec(PersistentVolume, PersistentVolume.bound_claim)


class ExplanationReader:
    def __init__(self, context: Context, signal: DeletionSignal) -> None:
        self._client = context.client
        self._vitals = context.vitals
        self._clock = context.client.clock
        self._signal = signal
        # By uid: the monotonic times of the first read and of the last.
        self._reads: dict[str, tuple[float, float]] = {}
        self._attachments_listed: tuple[float, set[str]] = (-math.inf, set())
        self._next_request = 0.0

    async def run(self) -> None:
        await until_watches_settle(self._vitals)
        # A short check waits for the first explanations, but a sick cluster must not keep the exporter unready.
        stop_waiting = asyncio.get_running_loop().call_later(_READINESS_WAITS, self._release_readiness)
        try:
            while True:
                stuck = [batch for batch, stuck in self._signal.batches(self._vitals.settings.stuck_after) if stuck]
                await self._read_attachments(stuck)
                await self._read_objects(sorted(stuck, key=lambda batch: -batch.objects[0].due)[:MAX_EXPLAINED])
                self._release_readiness()
                # Going through a mass teardown takes long, so do it less often.
                await asyncio.sleep(1 + self._signal.tracked() / 2000)
        finally:
            stop_waiting.cancel()
            self._release_readiness()

    def _release_readiness(self) -> None:
        self._signal.first_reads_pending = False

    async def _read_objects(self, batches: list[Deletion]) -> None:
        signal, wanted = self._signal, {batch.objects[0].uid: batch for batch in batches}
        for uid in self._reads.keys() - wanted.keys():
            del self._reads[uid], signal.explanations[uid]
        now = self._clock.monotonic()

        def is_due(uid: str) -> bool:
            first, last = self._reads[uid]
            pause = min(max(last - first, _REREAD_SOONEST), _REREAD_LATEST)
            return now - last > max(pause, _SECONDS_AN_OBJECT * len(wanted))

        # One old object in a round, so that a new one never waits behind many.
        oldest_read = sorted(filter(is_due, self._reads), key=lambda uid: self._reads[uid][1])[:1]
        for uid in [uid for uid in wanted if uid not in self._reads] + oldest_read:
            signal.explanations[uid] = await self._explain(wanted[uid].type, wanted[uid].objects[0])
            self._reads[uid] = self._reads.get(uid, (now,))[0], self._clock.monotonic()

    async def _explain(self, type_: ResourceType, found: Terminating) -> Explanation:
        discovery, key = self._vitals.of(TypeSignal).discovery, (found.namespace, found.name)
        served = discovery.types.get(type_) if discovery else None
        explanation = Explanation()
        try:
            if served and type_ == VOLUMES:
                await self._turn()
                explanation = Explanation(claim=await read_one(self._client, served, key, _VOLUME_CODEC, _TIMEOUT))
            elif served and type_ not in _NEVER_READ_WHOLE:
                await self._turn()
                explanation = Explanation(
                    condition=await read_one(self._client, served, key, _CONDITION_CODEC, _TIMEOUT)
                )
        except ApiError as error:
            explanation = Explanation(failure=error.failure)
        # Events about objects that have no namespace are kept in `default`.
        namespace = found.namespace or "default"
        if not self._vitals.settings.scope.covers(namespace):
            return explanation
        selector = {"fieldSelector": f"involvedObject.uid={found.uid},type=Warning"}
        try:
            events = self._list(ServedType(EVENTS, "v1", True).path(namespace), _EVENT_CODEC, selector)
            recent = [event async for event in events if event.time >= found.due - _EVENT_MAY_PRECEDE_BY]
        except ApiError as error:
            return explanation._replace(failure=error.failure)
        return explanation._replace(event=max(recent, default=None))

    async def _read_attachments(self, stuck: list[Deletion]) -> None:
        """Attachments cannot be selected by their volume, so all are listed while a volume or one of them is stuck."""
        names = {found.name for batch in stuck if batch.type in (VOLUMES, ATTACHMENTS) for found in batch.objects}
        listed_at, listed_for = self._attachments_listed
        wait = _RELIST_ATTACHMENTS_AFTER if names <= listed_for else _RELIST_ATTACHMENTS_AFTER / 6
        if not names:
            self._signal.attachments = []
        elif self._clock.monotonic() - listed_at > wait:

            def keep(found: VolumeAttachment) -> Attachment | None:
                attachment = Attachment.of(found)
                return attachment if attachment.name in names or attachment.volume in names else None

            path = ServedType(ATTACHMENTS, "v1", False).path()
            try:
                self._signal.attachments = [each async for each in self._list(path, Codec(VolumeAttachment, keep), {})]
            except ApiError as error:
                self._signal.attachments = error.failure
            self._attachments_listed = self._clock.monotonic(), names

    async def _list(self, path: str, codec: Codec[T], selector: dict[str, str]) -> AsyncIterator[T]:
        await self._turn()
        async for page in pages(self._client, path, codec, selector, timeout=_TIMEOUT):
            for item in page.kept.values():
                yield item
            if page.next:
                await self._turn()

    async def _turn(self) -> None:
        await asyncio.sleep(max(0, self._next_request - self._clock.monotonic()))
        self._next_request = self._clock.monotonic() + 1 / _REQUESTS_A_SECOND
