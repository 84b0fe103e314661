"""Pages in, informer states out. Nothing here is kept of people's requests, or of any object's name."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from kube_vitals.model.clock import Clock
from kube_vitals.model.inflight import BulkRead, Collection, Page
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import ServerMetrics
from kube_vitals.model.sync import Failure, InformerRow, SyncState, merged
from kube_vitals.settings import Settings
from kube_vitals.signals.increments import Increments
from kube_vitals.signals.inflight.accounts import Accounts, Life, UnknownAccounts
from kube_vitals.signals.inflight.attempts import SHORTEST_LOAD, Attempt, Outcome
from kube_vitals.signals.inflight.histogram import WatchListHistogram
from kube_vitals.signals.inflight.history import LoadHistory, Sync
from kube_vitals.signals.inflight.servers import ServerCensus

MAX_COLLECTIONS = 2_000
MAX_PENDING = 2_000
_SERVICE_ACCOUNT = "system:serviceaccount:"
# A failed read must not restart an alert's wait, so rows outlast a few.
_STALE_AFTER = 150
_SWEEP_INTERVAL = 30
# Reads are faster for this long after a controller starts, and after a load ends, in case it is begun again.
_BUSY_AFTER_START, _BUSY_AFTER_LOAD = 20, 5
_HISTOGRAM_DUE_AFTER = 3
_LONGEST_HISTOGRAM_WAIT = 240


class InterruptedLoad(NamedTuple):
    type: ResourceType
    seconds: float
    streaming: bool
    # "" for all of them.
    namespace: str


class Struggle(NamedTuple):
    """Why an informer is not synced: the attempts that failed, oldest first, and those under way."""

    unfinished: Sequence[Attempt]
    loading: Sequence[Attempt]


class InflightSignal:
    def __init__(self, settings: Settings, clock: Clock, sizes: Callable[[], Mapping[ResourceType, float]]) -> None:
        self.accounts: Accounts = UnknownAccounts()
        self.servers = ServerCensus()
        # Set while the page cannot be read.
        self.failure: Failure | None = None
        self.refusals: Counter[str] = Counter()
        self._settings, self._clock, self._sizes = settings, clock, sizes
        self._histogram = WatchListHistogram()
        self._histories: dict[Collection, LoadHistory] = {}
        # The attempts that have no outcome yet, by their newest request.
        self._pending: dict[BulkRead, Attempt] = {}
        self._read_at: float | None = None
        # Since when every server has been read without a break.
        self._complete_since: float | None = None
        self._swept_at = 0.0

    @property
    def ever_read(self) -> bool:
        return self._read_at is not None

    def observe(self, server: str | None, page: Page) -> None:
        """`server` names the API server that answered, or is None if any may have."""
        now = self._clock.now()
        self.failure, self._read_at = None, now
        self._complete_since = (self._complete_since or now) if self.servers.read == self.servers.known else None
        listed, lives = page.executing | page.queued, cache(self.accounts.lives)
        for request in sorted(listed, key=lambda request: request.arrived):
            if attempt := self._pending.get(request) or self._new_request(request, server, page.at, listed, lives):
                if attempt.ended and attempt.request == request:
                    self.servers.at_least(2, now)  # only another server's page can have lacked it
                self._pending.pop(attempt.request, None)
                self._pending[request] = attempt
                attempt.seen(request, server, page.at, executing=request in page.executing)
        for request, attempt in self._pending.items():
            if request not in listed and not attempt.ended:
                attempt.missed(server, page.at, self.servers.misses_to_end)
        self._settle(page.at, lives)

    def note_failure(self, failure: Failure) -> None:
        self.failure, self._complete_since = failure, None

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        now = self._clock.now()
        self._histogram.observe(reading.process, increments.counters, increments.since, now)
        self.servers.at_least(self._histogram.servers_at_once(), now)
        self._settle(now, cache(self.accounts.lives))

    def is_busy(self) -> bool:
        """Whether a controller is starting or loading."""
        now = self._clock.now()
        return -_BUSY_AFTER_START < now - self.accounts.last_start() < _BUSY_AFTER_START or any(
            now - attempt.last_seen < _BUSY_AFTER_LOAD or not attempt.ended
            for attempt in self._pending.values()
            if (attempt.expected or attempt.streaming) and attempt.looks_like_a_load
        )

    def awaits_histogram(self) -> bool:
        now, read_at = self._clock.now(), self._histogram.read_at
        return bool(read_at) and any(
            stream.ended
            and stream.seen_for > _HISTOGRAM_DUE_AFTER
            and read_at < stream.ended + _HISTOGRAM_DUE_AFTER < now
            for stream in self._unmatched_streams()
        )

    def combined_with(self, audited: Iterable[InformerRow]) -> Iterator[InformerRow]:
        """One row for each informer. Where the audit stream has it too, that row stays, and gains what it lacks."""
        states = self._states()
        for row in audited:
            if seen := states.pop((row.controller, row.type), None):
                state, streaming = seen
                # The audit stream times a classic list exactly, and can tell it from a direct one.
                if streaming:
                    row = row._replace(state=_completed(row.state, state))
            yield row
        for (user, type_), (state, _) in states.items():
            if self._is_published(user):
                yield InformerRow("inflight", user, type_, state)

    def struggles(self) -> dict[tuple[str, ResourceType], Struggle]:
        now, found = self._clock.now(), dict[tuple[str, ResourceType], Struggle]()
        for (user, type_, _), history, lives in self._current():
            struggle = Struggle(
                list(history.unfinished) if history.is_failing(now, lives) else [], history.loading(lives)
            )
            known = found.get((user, type_), Struggle((), ()))
            if tuple(map(len, struggle)) > tuple(map(len, known)):
                found[user, type_] = struggle
        return found

    def syncs(self) -> Iterator[tuple[Collection, Sync]]:
        """The completed loads whose process still runs."""
        now = self._clock.now()
        for collection, history, lives in self._current():
            yield from ((collection, sync) for sync in history.current_syncs(now, lives))

    def interrupted_load(self, user: str, started: float, finished: float) -> InterruptedLoad | None:
        """What the run from `started` to `finished` was loading when it died. Of several types, the largest."""
        fitting = [
            attempt
            for collection, history in self._histories.items()
            if collection.user == user
            for attempt in history.fatal
            if len({life.workload for life in attempt.lives}) == 1
            and any((life.started, life.ended) == (started, finished) for life in attempt.lives)
        ]
        if not fitting:
            return None
        sizes = self._sizes()
        longest = max(attempt.seen_for for attempt in fitting)
        attempt = max(
            (attempt for attempt in fitting if attempt.seen_for >= longest / 2),
            key=lambda attempt: (sizes.get(attempt.request.collection.type, 0), attempt.seen_for),
        )
        _, type_, namespace = attempt.request.collection
        # A pod's times are cut to whole seconds.
        return InterruptedLoad(
            type_, max(finished + 0.5 - attempt.began, attempt.seen_for), attempt.streaming, namespace
        )

    def loaded_by(self, user: str, type_: ResourceType, opened: float) -> float | None:
        """By when a stream that the audit log shows opening was complete, unless the log shows it cut before then."""
        since, read_at = self._complete_since, self._read_at
        if read_at is None or since is None or opened < since or not self._keeps(user):
            return None
        for collection, history in self._histories.items():
            if (collection.user, collection.type) == (user, type_):
                for attempt in (*history.pending, *history.unfinished, *(sync.attempt for sync in history.syncs)):
                    if attempt.streaming and abs(attempt.began - opened) < SHORTEST_LOAD:
                        return attempt.ended if attempt.outcome is Outcome.SYNCED else None
        # No page lists it as loading, so if it is still open, it is a watch by now.
        passed = opened + self.servers.known * (self._settings.inflight_interval or 0) + SHORTEST_LOAD
        return read_at if passed < read_at else None

    def _new_request(
        self,
        request: BulkRead,
        server: str | None,
        now: float,
        listed: frozenset[BulkRead],
        lives: Callable[[str], Sequence[Life] | None],
    ) -> Attempt | None:
        collection = request.collection
        if not self._keeps(collection.user):
            return None
        history = self._histories.get(collection)
        if len(self._pending) >= MAX_PENDING or (not history and len(self._histories) >= MAX_COLLECTIONS):
            self.refusals["inflight_loads"] += 1
            self._complete_since = None
            return None
        history = history or self._histories.setdefault(collection, LoadHistory(collection))
        return history.attempt_for(request, server, now, listed, lives(collection.user))

    def _keeps(self, user: str) -> bool:
        # The audit stream has every service account's informers, and needs the pages to time their streams.
        return self._settings.audit.enabled or self._is_published(user)

    def _is_published(self, user: str) -> bool:
        scope = self._settings.scope
        if not user.startswith(_SERVICE_ACCOUNT):
            return not scope.namespaces
        namespace = user.removeprefix(_SERVICE_ACCOUNT).partition(":")[0]
        return scope.covers(namespace) and self.accounts.is_controller(user) is not False

    def _unmatched_streams(self) -> list[Attempt]:
        return [
            attempt
            for attempt in self._pending.values()
            if attempt.streaming and attempt.missed_at and attempt.complete is None and attempt.looks_like_a_load
        ]

    def _settle(self, now: float, lives: Callable[[str], Sequence[Life] | None]) -> None:
        if self._pending:
            self._histogram.judge([stream for stream in self._unmatched_streams() if stream.ended], self.servers.known)
            wait = self._histogram_wait(now)
            sizes = cache(self._sizes)
            for collection in {request.collection for request in self._pending}:
                history = self._histories[collection]
                history.settle(now, lives(collection.user), wait, sizes)
                if history.is_empty:
                    del self._histories[collection]
            self._pending = {request: attempt for request, attempt in self._pending.items() if not attempt.outcome}
        if now - self._swept_at >= _SWEEP_INTERVAL:
            self._swept_at = now
            self.servers.forget_old(now)
            self._histories = {
                collection: history
                for collection, history in self._histories.items()
                if history.forget_old(now, lives(collection.user))
            }

    def _histogram_wait(self, now: float) -> float:
        """/metrics is read from whichever server the balancer picks, so with several it takes a few turns."""
        interval = self._settings.apiserver_metrics_interval
        if not interval or now - self._histogram.read_at > 2 * interval + 20:
            return 0
        return min(_LONGEST_HISTOGRAM_WAIT, 15 + interval * (2 * self.servers.known - 1))

    def _current(self) -> Iterator[tuple[Collection, LoadHistory, Sequence[Life] | None]]:
        if self._read_at is not None and self._clock.now() - self._read_at < _STALE_AFTER:
            lives = cache(self.accounts.lives)
            yield from ((key, history, lives(key.user)) for key, history in self._histories.items())

    def _states(self) -> dict[tuple[str, ResourceType], tuple[SyncState, bool]]:
        """Each informer's state, and whether it streams."""
        now, found = self._clock.now(), dict[tuple[str, ResourceType], list[tuple[SyncState, bool]]]()
        for (user, type_, _), history, lives in self._current():
            if state := history.state(now, lives):
                found.setdefault((user, type_), []).append((state, history.streams))
        return {
            key: (merged([state for state, _ in parts]), any(streams for _, streams in parts))
            for key, parts in found.items()
        }


def _completed(audited: SyncState, seen: SyncState) -> SyncState:
    return replace(
        audited,
        synced=audited.synced and seen.synced,
        duration=seen.duration if audited.duration is None else audited.duration,
        unsynced_since=audited.unsynced_since or seen.unsynced_since,
    )
