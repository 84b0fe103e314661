"""Keep a Cache true to one collection: list, then watch from that version, for ever.

A list is built aside and swapped in whole, so the cache never shows half of one.
"""

import asyncio
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

from kube_vitals.kube.client import ApiClient, Exchange
from kube_vitals.kube.codecs import DECODE_ERRORS, LIST_END, Codec
from kube_vitals.kube.errors import ApiError, StreamError, UnreadableError
from kube_vitals.kube.listing import PAGE_SIZE, pages
from kube_vitals.kube.pacing import Gate, backoff
from kube_vitals.kube.peeking import IGNORE_MARK, Change
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.ignoring import Ignore
from kube_vitals.model.sync import Reason

log = logging.getLogger(__name__)
T = TypeVar("T")

# About 50 MiB of terminating objects.
MAX_KEPT_OBJECTS = 100_000
MAX_IGNORES = 10_000
# How long a request may go without a byte before it counts as hung.
_SILENCE_LIMIT = 30.0
# How far past its timeoutSeconds a watch may run before its connection counts as dead.
_WATCH_OVERRUN = 10.0
# A watch that lasted this long worked, whatever ended it.
_HEALTHY_WATCH = 5.0
# A type's watch cache starts on first use and answers 429 meanwhile. That is no failure unless it goes on.
_QUIET_WARM_UP_TRIES = 3
_STREAMING_LIST = {"sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan"}


class Observer(Protocol):
    def listed(self) -> None:
        """The cache was replaced. Changes before this may have been missed."""

    def changed(self, change: Change) -> None:
        """An object changed, kept or not."""


class Informer(Generic[T]):
    def __init__(
        self,
        client: ApiClient,
        path: str,
        codec: Codec[T],
        cache: Cache[T],
        gate: Gate,
        *,
        selectors: Mapping[str, str] | None = None,
        observers: Sequence[Observer] = (),
        page_size: int = PAGE_SIZE,
        max_kept: int = MAX_KEPT_OBJECTS,
        lists_from_storage: Callable[[], bool] = lambda: False,
    ) -> None:
        self.path = path
        self.cache = cache
        self._client = client
        self._clock = client.clock
        self._codec = codec
        self._gate = gate
        self._selectors = selectors or {}
        self._observers = observers
        self._page_size = page_size
        self._max_kept = max_kept
        self._lists_from_storage = lists_from_storage
        self._streaming = True
        # Where to watch from; None when a list must come first.
        self._version: str | None = None
        self._sync_started: float | None = None
        self._watch: Exchange | None = None
        self._resync_wanted = False
        self._watching_since: float | None = None
        self._return_timer: asyncio.TimerHandle | None = None
        self._setbacks = 0
        self._has_expired = False
        cache.sync.unsynced_since = self._clock.now()

    def resync(self) -> None:
        """Distrust the open watch, and list again by pages."""
        if self._watch:
            self._resync_wanted = True
            self._streaming = False
            self._watch.cut()

    async def run(self) -> None:
        self._client.pacing.informers += 1
        try:
            while True:
                try:
                    await self._attempt()
                    continue
                except ApiError as error:
                    setback = error.with_traceback(None)  # its frames may hold half a list
                except Exception as error:
                    log.exception("unexpected error in an informer", extra={"fields": {"path": self.path}})
                    setback = UnreadableError(repr(error))
                await self._recover(setback)
        finally:
            self._client.pacing.informers -= 1
            if self._return_timer:
                self._return_timer.cancel()
            self._note_unsynced()  # whoever still holds the cache must not take it for current

    async def _attempt(self) -> None:
        async with self._gate.place() as leave_gate:
            self.cache.progress_at = self._clock.monotonic()
            if self._next_return() <= 0:
                self._version = None  # the object was passed over, so only a list brings it back
            if self._version is None and self._sync_started is None:
                self._sync_started = self._clock.monotonic()
            if self._version is None and (not self._streaming or self._lists_from_storage()):
                await self._list_by_pages()
            self._watching_since = None
            try:
                await self._follow(leave_gate)
            except ApiError as error:
                if self._version is not None or self._watching_since is not None:
                    raise
                self._streaming = _streaming_may_work(error)
                if self._streaming or error.failure.reason is Reason.TIMEOUT:
                    raise
            finally:
                self._watch = None
                if self._watching_since and self._clock.monotonic() - self._watching_since > _HEALTHY_WATCH:
                    self._setbacks, self._has_expired = 0, False

    async def _list_by_pages(self) -> None:
        fresh: Cache[T] = Cache()
        from_storage = self._lists_from_storage()
        async for page in pages(
            self._client, self.path, self._codec, self._selectors, self._page_size, from_storage=from_storage
        ):
            self.cache.progress_at = self._clock.monotonic()
            fresh.objects += page.objects
            for key, item in page.kept.items():
                self._keep(fresh, key, item)
            for key, annotation in page.ignores.items():
                _note_ignore(fresh, key, annotation)
        self._swap_in(fresh, page.version)

    async def _follow(self, leave_gate: Callable[[], None]) -> None:
        """One watch request. Without a version, it begins as a streaming list."""
        seconds = self._client.pacing.watch_seconds()
        ends_by = self._clock.monotonic() + seconds + _WATCH_OVERRUN
        resumed_from = self._version
        start = _STREAMING_LIST if self._version is None else {"resourceVersion": self._version}
        params = {
            **self._selectors,
            **start,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        headers = {"Accept": self._codec.watch_accept}
        async with self._client.open("watch", self.path, params, headers, timeout=_SILENCE_LIMIT) as exchange:

            def watching() -> None:
                exchange.allow(max(ends_by - self._clock.monotonic(), _WATCH_OVERRUN))
                self._watch = exchange
                leave_gate()
                self._note_synced()
                self._time_next_return()

            try:
                await self._read(exchange, watching)
            except DECODE_ERRORS as error:
                raise UnreadableError(f"cannot decode a watch of {self.path}: {error}") from None
        if self._watching_since is None:
            raise UnreadableError("the streaming list ended before it was complete")
        # In a burst of changes, the server ends watches that fall behind. Those must resume without a pause.
        if self._clock.monotonic() - self._watching_since < 1 and self._version == resumed_from:
            raise ApiError(Reason.OTHER, "the server ends each watch at once")

    async def _read(self, exchange: Exchange, watching: Callable[[], None]) -> None:
        content_type = exchange.response.content_type
        framer, decode = self._codec.stream(content_type)
        fresh: Cache[T] | None = Cache() if self._version is None else None
        if fresh is None:
            watching()
        while chunk := await exchange.next_chunk():
            for frame in framer.feed(chunk):
                kind, version, key, item = decode(frame)
                if IGNORE_MARK in frame or (fresh or self.cache).ignores:
                    annotation = "" if kind == "DELETED" else Change(kind, key, content_type, frame).ignore_annotation()
                    _note_ignore(fresh or self.cache, key, annotation)
                    if key in self.cache.ignores and fresh is None:
                        self._time_next_return()
                if fresh is None:
                    self._apply(self.cache, kind, key, item)
                    self._version = version or self._version
                    for observer in self._observers if kind != "BOOKMARK" else ():
                        observer.changed(Change(kind, key, content_type, frame))
                elif kind == LIST_END:
                    self._swap_in(fresh, version)
                    fresh = None
                    watching()
                else:
                    self._apply(fresh, kind, key, item)
            if fresh is not None:
                self.cache.progress_at = self._clock.monotonic()
                exchange.allow(_SILENCE_LIMIT)
            chunk = frame = b""  # hundreds of idle watches must not each hold their last bytes
        if framer.mid_frame:
            raise ApiError(Reason.UNAVAILABLE, "the watch was cut in the middle of an event")

    def _next_return(self) -> float:
        """The seconds until the first of the ignored objects is ignored no longer."""
        return min((each.seconds_left for each in self.cache.ignores.values() if each.until), default=math.inf)

    def _time_next_return(self) -> None:
        if self._return_timer:
            self._return_timer.cancel()
        if (seconds := self._next_return()) < math.inf:
            self._return_timer = asyncio.get_running_loop().call_later(seconds + 0.1, self._relist_if_due)

    def _relist_if_due(self) -> None:
        if self._next_return() <= 0:
            self.resync()
        else:
            self._time_next_return()

    def _apply(self, cache: Cache[T], kind: str, key: Key, item: T | None) -> None:
        if kind == "ADDED":
            cache.objects += 1
        elif kind == "DELETED":  # its object still lists the finalizers, so go by the type
            cache.objects -= 1
            item = None
        if item is not None:
            self._keep(cache, key, item)
        elif cache.items.pop(key, None) is not None and cache.overflowed and len(cache.items) < self._max_kept / 2:
            self.resync()  # there is room again for what was left out

    def _keep(self, cache: Cache[T], key: Key, item: T) -> None:
        if len(cache.items) < self._max_kept or key in cache.items:
            cache.items[key] = item
            return
        self._client.refusals["tracked_objects"] += 1
        if not cache.overflowed:
            cache.overflowed = True
            log.warning("too many objects to track", extra={"fields": {"path": self.path, "limit": self._max_kept}})

    def _swap_in(self, fresh: Cache[T], version: str) -> None:
        self.cache.items, self.cache.objects, self.cache.overflowed = fresh.items, fresh.objects, fresh.overflowed
        self.cache.ignores, self._version = fresh.ignores, version
        for observer in self._observers:
            observer.listed()

    def _note_synced(self) -> None:
        state = self.cache.sync
        self._watching_since = self._clock.monotonic()
        if self._sync_started is not None:
            state.duration = self._watching_since - self._sync_started
            state.syncs += 1
            self._sync_started = None
        if self.cache.forbidden:
            self._client.pacing.granted()
        state.synced, state.failure, state.unsynced_since = True, None, None

    def _note_unsynced(self) -> None:
        state = self.cache.sync
        state.synced, state.unsynced_since = False, state.unsynced_since or self._clock.now()

    async def _recover(self, error: ApiError) -> None:
        reason = error.failure.reason
        self._note_unsynced()
        resync, self._resync_wanted = self._resync_wanted, False
        # Old servers keep a watch waiting while its cache cannot start. Only a list says why.
        unanswered = reason is Reason.TIMEOUT and self._watching_since is None and not self._client.outage
        if resync or unanswered or _needs_list(error):
            self._version = None
        if reason in (Reason.FORBIDDEN, Reason.NOT_FOUND):
            # No DELETED event will come for these objects.
            self.cache.items, self.cache.objects, self.cache.overflowed, self.cache.ignores = {}, 0, False, {}
        if error.status == 410 and not self._has_expired:
            # The server answers again, and whatever went before has only made the version old.
            self._setbacks, self._has_expired = 0, True
        self._setbacks += 1
        routine = resync or error.status == 410 or (reason is Reason.THROTTLED and "initializing" in str(error))
        if not routine or self._setbacks > _QUIET_WARM_UP_TRIES:
            self._note_failure(error)
        if reason is Reason.FORBIDDEN:
            self._sync_started = None  # waiting for a grant says nothing of how long the type takes
            await self._client.pacing.rest_while_forbidden()
        else:
            await asyncio.sleep(error.retry_after)
            await self._client.pacing.rest(backoff(self._setbacks - 1))

    def _note_failure(self, error: ApiError) -> None:
        state, reason = self.cache.sync, error.failure.reason
        # A refusal is a choice, a broken connection is logged by the heartbeat if it lasts, and a repeat is no news.
        quiet = reason is Reason.FORBIDDEN or self._client.outage or (reason is Reason.UNAVAILABLE and not error.status)
        repeat = state.failure is not None and state.failure.reason is reason
        fields = {"path": self.path, "reason": reason, "error": error.failure.message}
        log.log(logging.DEBUG if quiet or repeat else logging.WARNING, "cannot sync", extra={"fields": fields})
        state.failure = error.failure
        state.failures[reason] += 1


def _note_ignore(cache: Cache[T], key: Key, annotation: str) -> None:
    cache.ignores.pop(key, None)
    ignore = Ignore.parse(annotation)
    if ignore and (ignore.until is None or ignore.seconds_left > 0) and len(cache.ignores) < MAX_IGNORES:
        cache.ignores[key] = ignore


def _streaming_may_work(error: ApiError) -> bool:
    """False where a paged list may work although a streaming one failed: old servers, old etcd, aggregated APIs."""
    rejected = error.status in (400, 405, 406, 422, 500, 501)
    return not (rejected or isinstance(error, StreamError | UnreadableError) or error.failure.reason is Reason.TIMEOUT)


def _needs_list(error: ApiError) -> bool:
    """False where watching on from the same version loses nothing."""
    if isinstance(error, StreamError | UnreadableError):
        return error.failure.reason is not Reason.THROTTLED
    return error.status == 410 or error.failure.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND, Reason.CONVERSION)


class OnChange:
    """An informer's observer that calls `notify` for any change."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify

    def listed(self) -> None:
        self._notify()

    def changed(self, change: Change) -> None:
        self._notify()


class Relay:
    """An observer that needs only the key of what changed."""

    def __init__(self, listed: Callable[[], None], changed: Callable[[Key], None]) -> None:
        self.listed = listed
        self._changed = changed

    def changed(self, change: Change) -> None:
        self._changed(change.key)
