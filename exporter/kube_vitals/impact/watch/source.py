"""The lists that `impact` makes, a few at a time."""

import asyncio
from collections.abc import AsyncIterator
from typing import TypeVar

from kube_vitals.engine.gaps import Gap
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.codecs import Codec, Page
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import pages
from kube_vitals.model.resources import ResourceType, ServedType
from kube_vitals.model.sync import Reason

T = TypeVar("T")

_AT_A_TIME = 4
_TRIES = 4
# Whole objects are large, and a page is held in memory while it is decoded.
_WHOLE_PAGE = 100
_TIMEOUT = 20


class Source:
    def __init__(self, client: ApiClient, gaps: list[Gap]) -> None:
        self._client = client
        self._gaps = gaps
        self._places = asyncio.Semaphore(_AT_A_TIME)

    async def pages(self, path: str, codec: Codec[T], size: int, **selectors: str) -> AsyncIterator[Page[T]]:
        """A type's watch cache starts on first use, and answers 429 meanwhile."""
        async with self._places:
            for tries_left in reversed(range(_TRIES)):
                try:
                    async for page in pages(self._client, path, codec, selectors, size, _TIMEOUT):
                        tries_left = 0  # what was yielded must not come twice
                        yield page
                    return
                except ApiError as error:
                    if not tries_left or error.failure.reason is not Reason.THROTTLED:
                        raise
                    await asyncio.sleep(min(error.retry_after or 1, 5))

    async def all(self, type_: ResourceType, namespace: str, codec: Codec[T], **selectors: str) -> list[T]:
        """Whole objects of a built-in type. A list that fails is a gap."""
        found: list[T] = []
        try:
            async for page in self.pages(
                ServedType(type_, "v1", True).path(namespace), codec, _WHOLE_PAGE, **selectors
            ):
                found += page.kept.values()
        except ApiError as error:
            if not any(gap.what == str(type_) for gap in self._gaps):
                self._gaps.append(Gap.of(str(type_), error.failure))
        return found
