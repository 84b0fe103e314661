"""Follows requests from page to page until each attempt has an outcome."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import Increments, ServerMetrics
from kube_vitals.subjects.loads.accounts import COMPONENTS, Accounts, Life
from kube_vitals.subjects.loads.attempts import SHORTEST_LOAD, SHORTEST_TIME_OUT, Attempt
from kube_vitals.subjects.loads.histogram import WatchListHistogram
from kube_vitals.subjects.loads.history import LoadHistory
from kube_vitals.subjects.loads.objects import BulkRead, Collection, Page
from kube_vitals.subjects.loads.outcomes import was_starting
from kube_vitals.subjects.loads.servers import ServerCensus

MAX_COLLECTIONS = 2_000
MAX_PENDING = 2_000
# Of one collection, so that a DaemonSet that starts on every node leaves room for others.
MAX_ALIKE = 50
_SWEEP_INTERVAL = 30
# Reads stay fast for this long after a load ends, in case it goes on or is begun again.
_BUSY_AFTER_LOAD = 5
_HISTOGRAM_DUE_AFTER = 3
_LONGEST_HISTOGRAM_WAIT = 240

Lives = Callable[[str], Sequence[Life] | None]


class LoadTracker:
    """`keeps` says whose requests to follow, and `sizes` and `objects` how large each type is."""

    def __init__(
        self,
        accounts: Accounts,
        keeps: Callable[[str], bool],
        sizes: Callable[[], Mapping[ResourceType, float]],
        objects: Callable[[], Mapping[ResourceType, float]],
        metrics_interval: float | None,
    ) -> None:
        self.servers = ServerCensus()
        self.histories: dict[Collection, LoadHistory] = {}
        self.refusals: Counter[str] = Counter()
        # Since when every request of every server has been followed.
        self.complete_since: float | None = None
        self._accounts, self._keeps, self._sizes = accounts, keeps, sizes
        self._objects, self._metrics_interval = objects, metrics_interval
        self._histogram = WatchListHistogram()
        # The attempts that have no outcome yet, by their newest request.
        self._pending: dict[BulkRead, Attempt] = {}
        self._swept_at = 0.0

    def observe(self, server: str | None, page: Page) -> None:
        now, servers = page.at, self.servers
        self.complete_since = (self.complete_since or now) if servers.read == servers.known else None
        if server is None:  # the connection broke, perhaps in a restart between two reads
            self._lose_sight()
        listed, lives = page.executing | page.queued, cache(self._accounts.lives)
        for request in sorted(listed, key=lambda request: request.arrived):
            if attempt := self._pending.get(request) or self._new_request(request, server, now, listed, lives):
                if attempt.ended and attempt.request == request:
                    servers.at_least(2, now)  # only another server's page can have lacked it
                if attempt.request != request and attempt.newest_seconds >= SHORTEST_TIME_OUT - 1:
                    attempt.objects = self._objects().get(request.collection.type, 0)
                self._pending.pop(attempt.request, None)
                self._pending[request] = attempt
                attempt.seen(request, server, now, executing=request in page.executing)
        for request, attempt in self._pending.items():
            if request not in listed and not attempt.ended:
                attempt.missed(server, now, servers.misses_to_end)
        self._settle(now, lives)

    def note_failed_read(self) -> None:
        self.complete_since = None
        self._lose_sight()

    def observe_histogram(self, reading: ServerMetrics, increments: Increments, now: float) -> None:
        self._histogram.observe(reading, increments, now)
        self.servers.at_least(self._histogram.servers_at_once(), now)
        self._settle(now, cache(self._accounts.lives))

    def sees_a_load(self, now: float) -> bool:
        return any(
            now - attempt.last_seen < _BUSY_AFTER_LOAD or not attempt.ended
            for attempt in self._pending.values()
            if (attempt.expected or attempt.streaming) and attempt.looks_like_a_load
        )

    def awaits_histogram(self, now: float) -> bool:
        read_at = self._histogram.read_at
        return any(
            stream.ended and 0 < read_at < stream.ended + _HISTOGRAM_DUE_AFTER < now
            for stream in self._unmatched_streams()
            if stream.seen_for > _HISTOGRAM_DUE_AFTER
        )

    def _lose_sight(self) -> None:
        for attempt in self._pending.values():
            attempt.lost_from_sight = True

    def _new_request(
        self, request: BulkRead, server: str | None, now: float, listed: frozenset[BulkRead], lives: Lives
    ) -> Attempt | None:
        collection = request.collection
        if not self._keeps(collection.user):
            return None
        history, known = self.histories.get(collection), lives(collection.user)
        if history and (attempt := history.continued_by(request, server, now, listed, known)):
            return attempt
        # A young request is nearly always a quick one. If it is not, the next page has it too.
        if now - request.arrived < SHORTEST_LOAD and not _may_be_a_first_page(request, known):
            return None
        crowded = len(history.pending) >= MAX_ALIKE if history else len(self.histories) >= MAX_COLLECTIONS
        if crowded or len(self._pending) >= MAX_PENDING:
            self.refusals["inflight_loads"] += 1
            self.complete_since = None
            return None
        return (history or self.histories.setdefault(collection, LoadHistory(collection))).begin(request, server, now)

    def _unmatched_streams(self) -> list[Attempt]:
        return [
            attempt
            for attempt in self._pending.values()
            if attempt.streaming and attempt.complete is None and attempt.looks_like_a_load
        ]

    def _settle(self, now: float, lives: Lives) -> None:
        if self._pending:
            self._histogram.judge(self._unmatched_streams(), self.servers.known)
            wait = self._histogram_wait(now)
            sizes = cache(self._sizes)
            for collection in {request.collection for request in self._pending}:
                history = self.histories[collection]
                history.settle(now, lives(collection.user), wait, sizes)
                if history.is_empty:
                    del self.histories[collection]
            self._pending = {request: attempt for request, attempt in self._pending.items() if not attempt.outcome}
        if now - self._swept_at >= _SWEEP_INTERVAL:
            self._swept_at = now
            self.servers.forget_old(now)
            self.histories = {
                collection: history
                for collection, history in self.histories.items()
                if history.forget_old(now, lives(collection.user))
            }

    def _histogram_wait(self, now: float) -> float:
        """/metrics is read from whichever server the balancer picks, so with several it takes a few turns."""
        interval = self._metrics_interval
        if not interval or now - self._histogram.read_at > 2 * interval + 20:
            return 0
        return min(_LONGEST_HISTOGRAM_WAIT, 15 + interval * (2 * self.servers.known - 1))


def _may_be_a_first_page(request: BulkRead, lives: Sequence[Life] | None) -> bool:
    if request.is_watch or lives is None:
        return not request.is_watch and request.collection.user in COMPONENTS
    return any(was_starting(life, request.arrived) for life in lives)
