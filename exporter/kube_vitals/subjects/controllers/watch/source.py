"""The lists that the controllers input makes, with their failures reported in one place."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeVar

from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.codecs import Codec, Page
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import field_is, pages
from kube_vitals.kube.pacing import Budget
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import ResourceType, ServedType
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog, J

T = TypeVar("T")

# Whole objects are large, and a page is held in memory while it is decoded.
_PAGE_SIZE = 50
_TIMEOUT = 15.0
_AT_A_TIME = 4
# After the first pass, however much changes in the cluster.
_REQUESTS_A_SECOND, _BURST = 12, 300


class Source:
    def __init__(self, client: ApiClient, signal: ControllerSignal) -> None:
        self.client = client
        self.clock = client.clock
        self._signal = signal
        self._budget = Budget(_REQUESTS_A_SECOND, _BURST)
        # The jobs whose last try failed, and what failed.
        self._failing: dict[tuple[object, object], tuple[ResourceType, ApiError, float]] = {}

    def can_read(self, type_: ResourceType, namespace: str = "") -> bool:
        """Without its watch, a change would go unnoticed. A forbidden type is thus never asked for twice."""
        cache = self._signal.cache(type_, namespace)
        return cache is not None and cache.synced

    async def pages(
        self, type_: ResourceType, namespace: str, codec: Codec[T], version: str = "v1", **selectors: str
    ) -> AsyncIterator[Page[T]]:
        path = ServedType(type_, version, bool(namespace)).path(namespace)
        async for page in pages(self.client, path, codec, selectors, _PAGE_SIZE, _TIMEOUT):
            self._signal.progress_at = self.clock.monotonic()
            if self._signal.first_pass_done:
                await self._budget.spend()
            yield page

    async def all(self, type_: ResourceType, namespace: str, codec: Codec[T], **selectors: str) -> dict[Key, T]:
        listed = self.pages(type_, namespace, codec, **selectors)
        return {key: item async for page in listed for key, item in page.kept.items()}

    async def one(self, type_: ResourceType, key: Key, codec: Codec[T], version: str = "v1") -> T | None:
        found = await self.all(type_, key[0], codec, version=version, fieldSelector=field_is("metadata.name", key[1]))
        return found.get(key)

    async def work_off(
        self,
        backlog: Backlog[J],
        jobs: Iterable[J],
        type_of: Callable[[J], ResourceType],
        read: Callable[[J], Awaitable[None]],
    ) -> None:
        """Run the jobs, a few at a time. One that fails is tried again later, and is not covered until then."""
        waiting = iter(jobs)

        async def work() -> None:
            for job in waiting:
                try:
                    await read(job)
                    self._failing.pop((backlog, job), None)
                except ApiError as error:
                    backlog.failed(job)
                    since = self._failing[backlog, job][2] if (backlog, job) in self._failing else self.clock.now()
                    self._failing[backlog, job] = type_of(job), error.with_traceback(None), since

        if jobs:
            async with asyncio.TaskGroup() as group:
                for _ in range(_AT_A_TIME):
                    group.create_task(work())
            # A job that is no longer due was merged into a larger one.
            self._failing = {
                (owner, job): why
                for (owner, job), why in self._failing.items()
                if owner is not backlog or job in backlog
            }
            self._signal.failures = {type_: (error.failure, since) for type_, error, since in self._failing.values()}
