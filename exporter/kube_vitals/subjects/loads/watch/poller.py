"""Read each API server's page in turn, and hand it to the signal."""

import asyncio
import logging
import math

from kube_vitals.kube.client import Line
from kube_vitals.kube.errors import ApiError, TooLargeError
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.loads.objects import PATH, Page
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.loads.watch.pacing import ReadPacing
from kube_vitals.subjects.loads.watch.page import NotListedError, parse
from kube_vitals.subjects.loads.watch.servers import ServerLines
from kube_vitals.subjects.server import watch as server

log = logging.getLogger(__name__)

# Some 5,000 requests.
MAX_PAGE_BYTES = 2 * 2**20
# Hanging up also ends the server's wait for a reader that is too slow.
_TIMEOUT = 5.0
_RETRY_UNREADABLE_AFTER = 300.0
_SEARCH_EVERY, _SEARCH_AGAIN_AFTER_A_LOSS = 300.0, 30.0
_EARLY_METRICS_AT_MOST_EVERY = 20.0


class Poller:
    def __init__(self, context: Context, signal: LoadSignal, interval: float) -> None:
        self._context, self._client, self._signal = context, context.client, signal
        self._histogram_wanted = asyncio.Event()
        self._lines = ServerLines(context.client)
        self._pacing = ReadPacing(interval)
        self._searched_at = -math.inf
        self._searched_for = 0
        self._lost_a_line = False

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._read_next()
                    await self._search_if_due()
                    if self._signal.awaits_histogram():
                        self._histogram_wanted.set()
                    pause = self._pacing.pause(loading=self._signal.is_busy())
                except ApiError as error:
                    pause = self._note_failure(error)
                await self._client.pacing.rest(pause)
        except Exception:
            # Or the last page would pass for current, and a crash on the first would hold up readiness for ever.
            self._signal.note_failure(Failure(Reason.OTHER, "the task that reads the page crashed; see the log"))
            raise
        finally:
            await self._lines.close()

    async def read_metrics_when_a_stream_ends(self) -> None:
        """The histogram tells whether it was complete, and the regular read may be half a minute away."""
        while True:
            await self._histogram_wanted.wait()
            await server.read_once(self._context)
            await asyncio.sleep(_EARLY_METRICS_AT_MOST_EVERY)
            self._histogram_wanted.clear()

    async def _read_next(self) -> None:
        server, line = await self._lines.next()
        connections = line.connections
        try:
            page = await self._read(line)
        except ApiError:
            self._lost_a_line = True
            await self._lines.release(server).close()
            raise
        if line.connections != connections:
            # The connection was replaced, so any server may have answered.
            self._lost_a_line |= len(self._lines) > 1
            self._signal.observe(None, page)
            await self._lines.adopt(self._lines.release(server))
        else:
            self._signal.observe(server, page)

    async def _read(self, line: Line) -> Page:
        clock, params = self._client.clock, {"includeRequestDetails": "1"}
        asked = clock.monotonic()
        async with self._client.open("get", PATH, params, timeout=_TIMEOUT, pool=line) as exchange:
            answered = clock.monotonic()
            body = await exchange.read(MAX_PAGE_BYTES, "inflight_page_size")
        self._pacing.answered(len(body), answered - asked, clock.monotonic() - answered)
        return parse(body)

    async def _search_if_due(self) -> None:
        servers, since = self._signal.servers, self._client.clock.monotonic() - self._searched_at
        changed = self._lost_a_line or servers.known > self._searched_for
        if since > (_SEARCH_AGAIN_AFTER_A_LOSS if changed else _SEARCH_EVERY):
            await self._lines.search(servers.known)
            servers.found(len(self._lines), self._lines.leased)
            self._searched_at, self._searched_for = self._client.clock.monotonic(), servers.known
            self._lost_a_line = False

    def _note_failure(self, error: ApiError) -> float:
        """Returns how long to wait."""
        if not self._signal.failure and not self._client.outage:
            fields = {"error": error.failure.message}
            log.info(
                "controllers' informers are not covered: cannot read the requests in flight", extra={"fields": fields}
            )
        self._signal.note_failure(error.failure)
        if isinstance(error, NotListedError | TooLargeError):
            return _RETRY_UNREADABLE_AFTER
        if error.failure.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND):
            return self._pacing.refused()
        self._pacing.failed()
        return max(error.retry_after, self._pacing.pause(loading=False))
