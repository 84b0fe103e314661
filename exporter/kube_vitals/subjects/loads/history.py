"""The attempts of one user to load one collection, and the informer state that they add up to."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.sync import Failure, Reason, SyncState
from kube_vitals.subjects.loads.accounts import COMPONENTS, Life
from kube_vitals.subjects.loads.attempts import LONGEST_RETRY, Attempt, Outcome
from kube_vitals.subjects.loads.objects import BulkRead, Collection
from kube_vitals.subjects.loads.outcomes import CLOCK_SLACK, START_UP, Evidence, judge, was_starting

_FORGOTTEN_AFTER = 900
# Where no pod can be seen, nothing says when a synced informer goes.
_SYNCED_WITHOUT_PODS = 3600
# The kubelet's longest back-off and some slack. Less than the 10 minutes after which an alert fires.
_LONGEST_RESTART = 480
_SHORTEST_RESTART = 90
# A request whose server has not been read for this long has gone with that server.
_LOST_AFTER = 180
# Without pods, a watch that lasts this long is shown as a load until the histogram says otherwise.
_LONG_WATCH = 5.0
_TIMED_OUT = Failure(Reason.TIMEOUT, "the API server cuts the list after 60s, and the client begins it again")


class Sync(NamedTuple):
    attempt: Attempt
    # With the attempts of the same process that failed before it.
    seconds: float
    # How large the type was then, if that was known.
    stored_bytes: float | None


class LoadHistory:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.pending: list[Attempt] = []
        # Since the last sync.
        self.unfinished: deque[Attempt] = deque(maxlen=20)
        self.syncs: deque[Sync] = deque(maxlen=8)
        # Kept after a sync too, to explain a controller's past exits.
        self.fatal: deque[Attempt] = deque(maxlen=8)
        self._unsynced_since: float | None = None
        self._sync_count = 0
        self._failures: Counter[Reason] = Counter()
        self._last_active = 0.0

    @property
    def is_empty(self) -> bool:
        return not (self.pending or self._last_active)

    @property
    def streams(self) -> bool:
        attempts = (*self.pending, *self.unfinished, *(sync.attempt for sync in self.syncs))
        return any(
            attempt.streaming and (attempt.outcome or attempt.expected or attempt.complete) for attempt in attempts
        )

    def continued_by(
        self,
        request: BulkRead,
        server: str | None,
        now: float,
        listed: frozenset[BulkRead],
        lives: Sequence[Life] | None,
    ) -> Attempt | None:
        """The attempt whose next page a new request is. `listed` is all that the server is serving."""
        # A process that started since, after a crash or in a rollout, makes its own attempt.
        last_start = _last_start(lives, request)
        waiting = (attempt for attempt in self.pending if attempt.request not in listed and attempt.began >= last_start)
        return next((attempt for attempt in waiting if attempt.goes_on_with(request, server, now)), None)

    def begin(self, request: BulkRead, server: str | None, now: float) -> Attempt:
        attempt = Attempt(request.arrived, request, server, now)
        insort(self.pending, attempt, key=lambda each: each.began)
        return attempt

    def settle(
        self,
        now: float,
        lives: Sequence[Life] | None,
        histogram_wait: float,
        sizes: Callable[[], Mapping[ResourceType, float]],
    ) -> None:
        """`histogram_wait` is how long after a stream's end the histogram may still tell of it."""
        for attempt in list(self.pending):
            if attempt.requests > 1 and attempt.began < (last_start := _last_start(lives, attempt.request)):
                # The news of a restart came late, so the new process's list was taken for a next page.
                attempt.began = min(attempt.request.arrived, last_start + 1)
            attempt.expected = self._is_expected(attempt, lives)
            if attempt.ended:
                histogram_pending = now < attempt.ended + attempt.seen_for / 2 + histogram_wait and histogram_wait > 0
                evidence = Evidence(now, lives, self._next_began(attempt), histogram_pending, self._restart_within())
                if verdict := judge(attempt, evidence):
                    attempt.outcome, attempt.lives = verdict
                    if attempt.outcome in (Outcome.SYNCED, Outcome.DISREGARDED):
                        self._note_repeat(attempt, lives)
            elif now - attempt.last_seen > _LOST_AFTER:
                attempt.outcome = Outcome.DISREGARDED
            if attempt.outcome:
                self.pending.remove(attempt)
                self._record(attempt, sizes)

    def forget_old(self, now: float, lives: Sequence[Life] | None) -> bool:
        """Returns whether anything is left."""
        if self.current_syncs(now, lives):
            self._last_active = now
        last = self.unfinished[-1] if self.unfinished else None
        if last and (now - last.last_seen > _FORGOTTEN_AFTER or (not self.pending and _was_outlived(last, now, lives))):
            self._end_spell()
        return bool(self.pending) or now - self._last_active < _FORGOTTEN_AFTER

    def loading(self, lives: Sequence[Life] | None) -> list[Attempt]:
        """The attempts that are taken for an informer's and have no outcome yet."""
        return [
            attempt
            for attempt in self.pending
            if attempt.looks_like_a_load
            and (
                attempt.expected
                or attempt.complete
                or self._repeated_by(attempt, lives)
                or (lives is None and attempt.streaming and attempt.seen_for >= _LONG_WATCH)
            )
        ]

    def current_syncs(self, now: float, lives: Sequence[Life] | None) -> list[Sync]:
        """Those whose process still runs; of each process, the newest."""
        running = {(life.pod, life.started) for life in lives or () if life.ended is None}
        newest: dict[frozenset[tuple[str, float]], Sync] = {}
        for sync in self.syncs:
            owners = frozenset((life.pod, life.started) for life in sync.attempt.lives)
            dead = {pod for pod, _ in owners - running}
            if any(self._repeated_by(attempt, lives) is sync.attempt for attempt in self.pending):
                continue
            if any(pod not in dead for pod, _ in owners) or (not owners and self._is_recent(sync, now)):
                newest[owners] = sync
        return list(newest.values())

    def is_failing(self, now: float, lives: Sequence[Life] | None) -> bool:
        """Whether attempts have failed, and another is under way or still to be expected."""
        # One watch that ended incomplete may have been a resumed one.
        if not self.unfinished or [(one.outcome, one.given_up) for one in self.unfinished] == [(Outcome.CUT, 0)]:
            return False
        if self.loading(lives):
            return True
        last = self.unfinished[-1]
        silence = now - last.last_seen
        if last.outcome is not Outcome.DIED:
            return silence < (self._restart_within() if lives is None else _SHORTEST_RESTART)
        workloads = {life.workload for life in last.lives}
        still_wanted = any(life.workload in workloads for life in lives or ())
        return silence < _LONGEST_RESTART and still_wanted and not _was_outlived(last, now, lives)

    def state(self, now: float, lives: Sequence[Life] | None) -> SyncState | None:
        syncs, loading, failing = self.current_syncs(now, lives), self.loading(lives), self.is_failing(now, lives)
        if not (syncs or loading or failing):
            return None
        began = min((attempt.began for attempt in loading), default=None)
        return SyncState(
            synced=not (loading or failing),
            duration=max((sync.seconds for sync in syncs), default=None),
            syncs=self._sync_count,
            failure=_TIMED_OUT if failing and self.unfinished[-1].outcome is Outcome.TIMED_OUT else None,
            failures=self._failures.copy(),
            unsynced_since=self._unsynced_since if failing else began,
        )

    def _repeated_by(self, attempt: Attempt, lives: Sequence[Life] | None) -> Attempt | None:
        """A list that its client gave up looks complete from outside, until the same process begins it again."""
        earlier = self.unfinished[-1] if self.unfinished else self.syncs[-1].attempt if self.syncs else None
        if not earlier or not earlier.lives or earlier.outcome not in (Outcome.SYNCED, Outcome.CUT):
            return None
        same_process = _last_start(lives, attempt.request) <= earlier.began + CLOCK_SLACK
        whole = earlier.requests == 1 or earlier.outcome is Outcome.CUT
        return earlier if same_process and whole and attempt.may_repeat(earlier) else None

    def _note_repeat(self, attempt: Attempt, lives: Sequence[Life] | None) -> None:
        if not (earlier := self._repeated_by(attempt, lives)):
            return
        if earlier.outcome is Outcome.SYNCED:
            self.syncs.pop()
            earlier.outcome = Outcome.CUT
            self.unfinished.append(earlier)
            self._unsynced_since = earlier.began
        attempt.outcome, attempt.lives, attempt.expected = Outcome.CUT, earlier.lives, True

    def _is_recent(self, sync: Sync, now: float) -> bool:
        # A later attempt means that the process which synced has gone, or has lost its cache.
        return now - sync.attempt.last_seen < _SYNCED_WITHOUT_PODS and not self.unfinished

    def _is_expected(self, attempt: Attempt, lives: Sequence[Life] | None) -> bool:
        if self.unfinished:
            last = self.unfinished[-1]
            retries = last.streaming == attempt.streaming and 0 <= attempt.began - last.last_seen <= LONGEST_RETRY
            if retries and (last.expected or last.outcome is Outcome.TIMED_OUT):
                return True
        if lives is None:
            return not attempt.streaming and self.collection.user in COMPONENTS
        # An informer loads once for each start. Whatever follows is a direct list, or a watch that resumes.
        return any(
            not any(
                start - CLOCK_SLACK <= sync.attempt.began <= sync.attempt.last_seen <= attempt.began
                for sync in self.syncs
            )
            for life in lives
            if (start := was_starting(life, attempt.began))
        )

    def _next_began(self, attempt: Attempt) -> float | None:
        # A retry can be confirmed while the attempt before it still waits for the histogram.
        others = (*self.pending, *(sync.attempt for sync in self.syncs))
        later = (other for other in others if other.streaming == attempt.streaming and other.looks_like_a_load)
        return min((other.began for other in later if other.began >= attempt.last_seen), default=None)

    def _restart_within(self) -> float:
        """The kubelet doubles its back-off, so the next pause may be twice the last."""
        attempts = [*self.unfinished, *self.pending]
        pauses = (later.began - earlier.last_seen for earlier, later in pairwise(attempts))
        return min(_LONGEST_RESTART, max(_SHORTEST_RESTART, 2 * max(pauses, default=0) + 30))

    def _record(self, attempt: Attempt, sizes: Callable[[], Mapping[ResourceType, float]]) -> None:
        if attempt.outcome is Outcome.DISREGARDED:
            return
        self._last_active = max(self._last_active, attempt.last_seen)
        if attempt.outcome is Outcome.SYNCED:
            began = attempt.began
            for earlier in reversed(self.unfinished):
                # Time that a process spent dead, or that its predecessors spent, is not part of its sync.
                same_process = earlier.outcome is Outcome.TIMED_OUT or (
                    earlier.lives and earlier.lives == attempt.lives
                )
                if not same_process or not 0 <= began - earlier.last_seen <= LONGEST_RETRY:
                    break
                began = earlier.began
            self.syncs.append(Sync(attempt, attempt.began - began + attempt.seconds, sizes().get(self.collection.type)))
            self._sync_count += 1
            self._end_spell()
            return
        if attempt.outcome is Outcome.DIED:
            self.fatal.append(attempt)
        elif attempt.outcome is Outcome.TIMED_OUT:
            self._failures[Reason.TIMEOUT] += 1
        self.unfinished.append(attempt)
        self._unsynced_since = self._unsynced_since or attempt.began

    def _end_spell(self) -> None:
        self.unfinished.clear()
        self._unsynced_since = None


def _last_start(lives: Sequence[Life] | None, request: BulkRead) -> float:
    return max((life.started for life in lives or () if life.started <= request.arrived + CLOCK_SLACK), default=0)


def _was_outlived(fatal: Attempt, now: float, lives: Sequence[Life] | None) -> bool:
    """Whether a later run is well past the point where this load began. It has then synced too quickly to be seen."""
    if fatal.outcome is not Outcome.DIED:
        return False
    lead_in = min(START_UP, max(fatal.began - life.started for life in fatal.lives)) + 30
    workloads = {life.workload for life in fatal.lives}
    running = (life for life in lives or () if life.ended is None and life.workload in workloads)
    return any(fatal.began < life.started < now - lead_in for life in running)
