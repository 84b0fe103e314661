"""Takes batches of audit events over HTTP.

A batch is answered as soon as it is seen to hold an event, and worked on afterwards. The API server retries on any
error status while its own buffer fills, so overload is answered with success, and the events are dropped and counted.
"""

import asyncio
import zlib
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterator
from itertools import chain, islice

from aiohttp import web
from aiohttp.http import HttpProcessingError

from kube_vitals.model.text import size
from kube_vitals.subjects.audit.objects import Event, Result
from kube_vitals.subjects.audit.watch.envelopes import (
    JSON_ERRORS,
    Record,
    Unusable,
    records_in,
    records_in_line,
    split_documents,
)
from kube_vitals.subjects.audit.watch.feed import SLICE, Feed
from kube_vitals.subjects.audit.watch.token import BearerToken

MAX_BODY_BYTES = 16 * 2**20
# Splitting a batch takes memory by the record, however small the record. Real events fill the body well below this.
MAX_BODY_VALUES = 1_000_000
_VALUE_ENDS = b",}\n"
# Bodies being received or waiting their turn, together.
MAX_BACKLOG_BYTES = 32 * 2**20
BODY_TIMEOUT = 30.0
_RECORDS_TO_FIND_AN_EVENT = 5 * SLICE
_GZIP_MAGIC = b"\x1f\x8b"
_INFLATE_STEP = 2**18


class _RefusalError(Exception):
    def __init__(self, status: int, cause: str, limit: str = "") -> None:
        super().__init__(cause)
        self.status = status
        self.limit = limit


class Listener:
    def __init__(self, feed: Feed, token: BearerToken | None) -> None:
        self._feed = feed
        self._token = token
        self._waiting: asyncio.Queue[tuple[Iterator[Record], int]] = asyncio.Queue()
        self._backlog_bytes = 0
        self.app = web.Application()
        self.app.router.add_post("/audit", self._handle)

    async def work(self) -> None:
        while True:
            await self._work_on(*await self._waiting.get())

    async def _work_on(self, records: Iterator[Record], body_bytes: int) -> None:
        try:
            await self._feed.deliver(records)
        finally:
            self._backlog_bytes -= body_bytes

    async def _handle(self, request: web.Request) -> web.Response:
        try:
            if self._token and not self._token.accepts(request.headers.get("Authorization", "")):
                raise _RefusalError(401, "the bearer token is missing or wrong")
            return web.Response(text=await self._accept(request))
        except _RefusalError as refusal:
            if refusal.limit:
                self._feed.audit.refusals[refusal.limit] += 1
            self._feed.warn(f"Refusing audit batches with HTTP {refusal.status}", f"{refusal} (from {request.remote})")
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            return web.Response(status=refusal.status, text=f"{refusal}\n", headers=challenge)

    async def _accept(self, request: web.Request) -> str:
        body = bytearray()
        reserved = 0
        try:
            async with asyncio.timeout(BODY_TIMEOUT):
                chunks = _plain_chunks(request)
                async for chunk in chunks:
                    body += chunk
                    if self._backlog_bytes + len(chunk) > MAX_BACKLOG_BYTES:
                        return await self._drop(body, chunks)
                    self._backlog_bytes += len(chunk)
                    reserved += len(chunk)
            self._waiting.put_nowait((await _records_from_first_event(bytes(body)), reserved))
            reserved = 0
            return "accepted\n"
        except TimeoutError:
            raise _RefusalError(408, f"the body took over {BODY_TIMEOUT:g}s to arrive", "audit_body_time") from None
        except (web.RequestPayloadError, HttpProcessingError, zlib.error):
            raise _RefusalError(400, "the body is cut short, or is not compressed as it claims") from None
        finally:
            self._backlog_bytes -= reserved

    async def _drop(self, body: bytearray, rest: AsyncIterator[bytes]) -> str:
        """Count the events without parsing them. The sender would see an answer before the body's end as an error."""
        marker, events = b"auditID", 0
        while True:
            events += body.count(marker)
            del body[: 1 - len(marker)]
            if not (chunk := await anext(rest, b"")):
                break
            body += chunk
        self._feed.audit.events[Result.DROPPED] += max(1, events)
        self._feed.audit.refusals["audit_backlog"] += 1
        self._feed.warn("Dropping audit events", f"over {size(MAX_BACKLOG_BYTES)} of batches are waiting")
        return "dropped: overloaded\n"


async def _plain_chunks(request: web.Request) -> AsyncIterator[bytes]:
    too_large = _RefusalError(413, f"the body is over {size(MAX_BODY_BYTES)}; send smaller batches", "audit_body_size")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    total = values = 0
    async for chunk in _inflated(request):
        total += len(chunk)
        values += len(chunk) - len(chunk.translate(None, _VALUE_ENDS))
        if total > MAX_BODY_BYTES:
            raise too_large
        if values > MAX_BODY_VALUES:
            cause = f"the body holds over {MAX_BODY_VALUES:,} JSON values; send smaller batches"
            raise _RefusalError(413, cause, "audit_body_size")
        if chunk:
            yield chunk
        await asyncio.sleep(0)


async def _inflated(request: web.Request) -> AsyncIterator[bytes]:
    """aiohttp undoes a Content-Encoding. A gzip file that is posted as it is has none."""
    try:
        start = await request.content.readexactly(len(_GZIP_MAGIC))
    except asyncio.IncompleteReadError as short:
        start = short.partial
    if start != _GZIP_MAGIC:
        yield start
        async for chunk in request.content.iter_chunked(_INFLATE_STEP):
            yield chunk
        return
    inflater, pending = zlib.decompressobj(wbits=31), start
    while pending:
        if inflater.eof:
            inflater = zlib.decompressobj(wbits=31)
        yield inflater.decompress(pending, _INFLATE_STEP)
        left_over = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        pending = left_over or await request.content.read(_INFLATE_STEP)
    if not inflater.eof:
        raise zlib.error


def _records_in_body(body: bytes) -> Iterator[Record]:
    body = body.removeprefix(BOM_UTF8).strip()
    try:
        return chain.from_iterable(map(records_in, split_documents(body)))
    except JSON_ERRORS:
        return chain.from_iterable(map(records_in_line, body.split(b"\n")))


async def _records_from_first_event(body: bytes) -> Iterator[Record]:
    """All of the body's records, of which only the first few are decoded yet. Refuses a body that shows no event."""
    if not body.strip():
        raise _RefusalError(400, "the body is empty")
    records = _records_in_body(body)
    first: list[Record] = []
    for record in islice(records, _RECORDS_TO_FIND_AN_EVENT):
        first.append(record)
        if isinstance(record, Event):
            return chain(first, records)
        if len(first) % SLICE == 0:
            await asyncio.sleep(0)
    if unusable := next((record for record in first if isinstance(record, Unusable)), None):
        raise _RefusalError(400, f"no audit event in the body: its first record is {unusable.why}")
    return records
