"""Consistent lists, a page at a time. A list at resourceVersion=0 would ignore the limit and may be stale."""

import re
from collections.abc import AsyncIterator, Mapping
from typing import TypeVar

from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.codecs import DECODE_ERRORS, Codec, Page
from kube_vitals.kube.errors import TooLargeError, UnreadableError
from kube_vitals.kube.peeking import ignore_annotations
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import ServedType

T = TypeVar("T")
PAGE_SIZE = 500


async def pages(
    client: ApiClient,
    path: str,
    codec: Codec[T],
    selectors: Mapping[str, str] | None = None,
    size: int = PAGE_SIZE,
    timeout: float = 45,
    *,
    from_storage: bool = False,
) -> AsyncIterator[Page[T]]:
    """`from_storage` asks for an exact version, which takes the list past the API server's watch cache."""
    position: dict[str, str] = {}
    if from_storage:
        newest = await anext(pages(client, path, codec, selectors, 1, timeout))
        position = {"resourceVersion": newest.version, "resourceVersionMatch": "Exact"}
    while True:
        params = {**(selectors or {}), **position, "limit": str(size)}
        try:
            answer = await client.get("list", path, params, {"Accept": codec.list_accept}, timeout=timeout)
        except TooLargeError:
            if size <= 10:
                raise
            size //= 8
            continue
        try:
            page = codec.page(answer.content_type, answer.body)
            page = page._replace(ignores=ignore_annotations(answer.content_type, answer.body))
        except DECODE_ERRORS as error:
            raise UnreadableError(f"cannot decode a list of {path}: {error}") from None
        del answer  # a page's bytes must not outlive its turn
        yield page
        if not page.next:
            return
        position = {"continue": page.next}


async def read_one(client: ApiClient, served: ServedType, key: Key, codec: Codec[T], timeout: float) -> T | None:
    """One object, read now. Asked for as a list, so that the exporter needs no `get` right."""
    namespace, name = key
    selector = {"fieldSelector": field_is("metadata.name", name)}
    async for page in pages(client, served.path(namespace), codec, selector, timeout=timeout):
        if key in page.kept:
            return page.kept[key]
    return None


def field_is(field: str, value: str) -> str:
    """One term of a field selector. A role's name may hold the characters that separate terms."""
    return field + "=" + re.sub(r"[\\,=]", r"\\\g<0>", value)
