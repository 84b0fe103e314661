"""The inflight signal: pages in, informer states out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.signal import Signal
from kube_vitals.model.clock import Clock
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import Increments, ServerMetrics
from kube_vitals.model.sync import Failure, InformerRow, SyncState, merged
from kube_vitals.settings import Settings
from kube_vitals.subjects.controllers.load_memory import InterruptedLoad
from kube_vitals.subjects.controllers.roles import USER_PREFIX
from kube_vitals.subjects.loads.accounts import COMPONENTS, Accounts, Life
from kube_vitals.subjects.loads.attempts import SHORTEST_LOAD, Attempt, Outcome
from kube_vitals.subjects.loads.history import LoadHistory, Sync
from kube_vitals.subjects.loads.objects import Collection, Page
from kube_vitals.subjects.loads.tracker import LoadTracker
from kube_vitals.subjects.types.state import TypeSignal

# A failed read must not restart an alert's wait, so rows outlast a few.
_STALE_AFTER = 150
# Reads are faster for this long after a controller starts.
_BUSY_AFTER_START = 20


class Struggle(NamedTuple):
    """Why an informer is not synced: the attempts that failed, oldest first, and those under way."""

    unfinished: Sequence[Attempt]
    loading: Sequence[Attempt]


class LoadSignal(Signal):
    def __init__(self, accounts: Accounts, types: TypeSignal, settings: Settings, clock: Clock) -> None:
        self._settings, self._clock, self._sizes = settings, clock, types.sizes
        self.accounts = accounts
        self._tracker = LoadTracker(
            self.accounts, self._keeps, self._sizes, types.objects, self._settings.apiserver_metrics_interval
        )
        self.servers, self.refusals = self._tracker.servers, self._tracker.refusals
        self.page_observers: list[Callable[[Page], None]] = []
        # Set while the page cannot be read.
        self.failure: Failure | None = None
        self._read_at: float | None = None

    @property
    def servers_read(self) -> int:
        return 0 if self.failure or self._read_at is None else self.servers.read

    def settled(self) -> bool:
        return bool(self._read_at or self.failure)

    def gaps(self) -> Iterator[Gap]:
        audited, known = self._settings.audit.enabled, self.servers.known
        what = "the time that streaming lists take" if audited else "controllers' own informers"
        if not self.servers_read:
            yield Gap.of(f"{what} (the API server's requests in flight)", self.failure)
        elif self.servers_read < known:
            detail = f"the address leads to {self.servers_read} of {known} API servers, and each lists only its own"
            yield Gap(f"{what}, on some API servers", "partial", detail)
        if self.servers_read and not audited and not self.accounts.sees_pods():
            detail = "without controllers' pods, an informer's list cannot be told from a one-off list"
            yield Gap("service accounts' classic lists", "no_pods", detail)

    def observe(self, server: str | None, page: Page) -> None:
        """`server` names the API server that answered, or is None if any may have."""
        self.failure, self._read_at = None, self._clock.now()
        self._tracker.observe(server, page)
        for observe in self.page_observers:
            observe(page)

    def note_failure(self, failure: Failure) -> None:
        self.failure = failure
        self._tracker.note_failed_read()

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        self._tracker.observe_histogram(reading, increments, self._clock.now())

    def is_busy(self) -> bool:
        """Whether a controller is starting or loading."""
        now = self._clock.now()
        return abs(now - self.accounts.last_start()) < _BUSY_AFTER_START or self._tracker.sees_a_load(now)

    def awaits_histogram(self) -> bool:
        return self._tracker.awaits_histogram(self._clock.now())

    def informer_rows(self) -> Iterable[InformerRow]:
        """With the audit stream on, its signal publishes the rows of both."""
        return () if self._settings.audit.enabled else self.combined_with(())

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

    def syncs(self) -> Iterator[Sync]:
        """The completed loads whose process still runs."""
        now = self._clock.now()
        for _, history, lives in self._current():
            yield from history.current_syncs(now, lives)

    def attempts_of(self, user: str) -> Iterator[Attempt]:
        """Its remembered loads, and those under way."""
        for collection, history, lives in self._current():
            if collection.user == user:
                synced = (sync.attempt for sync in history.syncs)
                yield from dict.fromkeys((*history.fatal, *history.unfinished, *synced, *history.loading(lives)))

    def interrupted_load(self, user: str, started: float, ended: float) -> InterruptedLoad | None:
        """What that run was loading when it died. Of several types, the largest. `user` is "" for a static pod."""
        fitting = [
            attempt
            for collection, history in self._tracker.histories.items()
            if collection.user in ((user,) if user else COMPONENTS)
            for attempt in history.fatal
            if len({life.workload for life in attempt.lives}) == 1
            and any((life.started, life.ended) == (started, ended) for life in attempt.lives)
        ]
        if not fitting:
            return None
        sizes, longest = self._sizes(), max(attempt.seen_for for attempt in fitting)
        attempt = max(
            (attempt for attempt in fitting if attempt.seen_for >= longest / 2),
            key=lambda attempt: (sizes.get(attempt.request.collection.type, 0), attempt.seen_for),
        )
        _, type_, namespace = attempt.request.collection
        # A pod's times are whole seconds, and the load must not seem longer than its run.
        seconds = max(1, min(ended - started, round(max(ended - attempt.began, attempt.seen_for))))
        return InterruptedLoad(type_, seconds, attempt.streaming, namespace)

    def loaded_by(self, user: str, type_: ResourceType, opened: float) -> float | None:
        """By when a stream that the audit log shows opening was complete, unless the log shows it cut before then."""
        since, read_at = self._tracker.complete_since, self._read_at
        if read_at is None or since is None or opened < since or not self._keeps(user):
            return None
        for collection, history in self._tracker.histories.items():
            if (collection.user, collection.type) == (user, type_):
                for attempt in (*history.pending, *history.unfinished, *(sync.attempt for sync in history.syncs)):
                    if attempt.streaming and abs(attempt.began - opened) < SHORTEST_LOAD:
                        return attempt.ended if attempt.outcome is Outcome.SYNCED else None
        # No page lists it as loading, so if it is still open, it is a watch by now.
        passed = opened + self.servers.known * (self._settings.inflight_interval or 0) + SHORTEST_LOAD
        return read_at if passed < read_at else None

    def _keeps(self, user: str) -> bool:
        # The audit stream has every service account's informers, and needs the pages to time their streams.
        return self._settings.audit.enabled or self._is_published(user)

    def _is_published(self, user: str) -> bool:
        scope = self._settings.scope
        if not user.startswith(USER_PREFIX):
            return not scope.namespaces
        namespace = user.removeprefix(USER_PREFIX).partition(":")[0]
        return scope.covers(namespace) and self.accounts.may_be_a_controller(user)

    def _current(self) -> Iterator[tuple[Collection, LoadHistory, Sequence[Life] | None]]:
        if self._read_at is not None and self._clock.now() - self._read_at < _STALE_AFTER:
            lives = cache(self.accounts.lives)
            yield from ((key, history, lives(key.user)) for key, history in self._tracker.histories.items())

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
        seen_in_flight=audited.synced and not seen.synced,
        unsynced_since=audited.unsynced_since or seen.unsynced_since,
    )
