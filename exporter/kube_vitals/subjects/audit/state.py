"""The live audit stream: events in, verdicts out.

Ages are measured on the stream's own clock, the newest event's time, so a shipper that lags by minutes changes no
verdict. While the stream is silent, that clock stands still, and nothing that describes the present is published.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.signal import Signal
from kube_vitals.model.clock import Clock
from kube_vitals.model.resources import ObjectRef
from kube_vitals.model.sync import InformerRow
from kube_vitals.subjects.audit.facts import Fact, FailedCall, LockWrite, Read, facts_of
from kube_vitals.subjects.audit.informers import InformerTable
from kube_vitals.subjects.audit.objects import Event, Result, unix_time
from kube_vitals.subjects.audit.renewals import LockOracle, LockTable, Renewals, judged, may_be_a_lock
from kube_vitals.subjects.audit.webhook_errors import WebhookErrors, WebhookErrorTable
from kube_vitals.subjects.loads.state import LoadSignal

# Any cluster renews a lease every few seconds, and the API server sends a batch at least every 30 s.
SILENT_AFTER = 180
# Between this many and twice as many of the latest events are recognised if they come again.
REMEMBERED_EVENTS = 50_000
SWEEP_INTERVAL = 60
_PROVE_INTERVAL = 1
_FURTHEST_AHEAD = 600
# Every informer renews its watch within ten minutes.
_WATCHLESS_AFTER = 900


class AuditSignal(Signal):
    def __init__(self, clock: Clock, is_leader_lock: LockOracle | None, loads: LoadSignal | None) -> None:
        self.is_leader_lock = is_leader_lock
        # It tells when a streaming list is complete, and how long that took.
        self.inflight = loads
        self.refusals: Counter[str] = Counter()
        self.events: Counter[Result] = Counter()
        self._clock = clock
        self._informers = InformerTable(self.refusals)
        self._locks = LockTable(self.refusals)
        self._webhook_errors = WebhookErrorTable(self.refusals)
        self._seen: set[int] = set()
        self._seen_before: set[int] = set()
        self._heard_at: float | None = None
        self._stream_time = 0.0
        self._swept_at = 0.0
        self._proved_at = 0.0
        self._last_watch = 0.0

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        return {"audit": self.is_up()}

    def gaps(self) -> Iterator[Gap]:
        if not self.is_up():
            yield Gap("controllers' informers", "silent", "no audit events are arriving")
        elif self.omits_watches():
            detail = "audit events arrive, but the policy or shipper omits watches"
            yield Gap("controllers' informers", "no_watches", detail)

    def observe(self, events: Iterable[Event]) -> None:
        now = self._clock.now()
        for event in events:
            staged = unix_time(event.staged)
            # One time far in the future would make every later event of its informer look late.
            if max(staged, unix_time(event.received)) > now + _FURTHEST_AHEAD:
                self.events[Result.INVALID] += 1
                self.refusals["audit_clock_skew"] += 1
                continue
            self._heard_at = self._clock.monotonic()
            self._stream_time = max(self._stream_time, min(staged, now))
            if event.verb == "watch" or not self._last_watch:
                self._last_watch = self._stream_time
            self.events[self._observe(event)] += 1
        if self.inflight and self._stream_time - self._proved_at >= _PROVE_INTERVAL:
            self._proved_at = self._stream_time
            self._informers.prove_streams(self._stream_time, self.inflight.loaded_by)
        if self._stream_time - self._swept_at >= SWEEP_INTERVAL:
            self._swept_at = self._stream_time
            for table in (self._informers, self._locks, self._webhook_errors):
                table.forget_old(self._stream_time)

    def is_up(self) -> bool:
        return self._heard_at is not None and self._clock.monotonic() - self._heard_at < SILENT_AFTER

    def omits_watches(self) -> bool:
        """Whether events arrive, but under a policy or a shipper's filter that hides informers."""
        return self._stream_time - self._last_watch > _WATCHLESS_AFTER

    def informer_rows(self) -> Iterable[InformerRow]:
        rows = self._informers.rows(self._stream_time) if self.is_up() else ()
        return list(self.inflight.combined_with(rows) if self.inflight else rows)

    def lease_renewals(self) -> Mapping[ObjectRef, Renewals]:
        now = self._stream_time if self.is_up() else self._clock.now()
        return self._locks.leader_locks(now, self.is_leader_lock)

    def webhook_errors(self) -> Iterable[WebhookErrors]:
        return self._webhook_errors.all()

    def _observe(self, event: Event) -> Result:
        facts = [fact for fact in facts_of(event) if not isinstance(fact, LockWrite) or self._is_renewal(fact)]
        if not facts:
            return Result.IGNORED
        if self._is_repeat(event):
            return Result.DUPLICATE
        # The end of a watch repeats its start, which is usually long settled, so the last fact speaks for the event.
        return [self._add(fact) for fact in facts][-1]

    def _is_renewal(self, write: LockWrite) -> bool:
        return judged(self.is_leader_lock, write.lock, may_be_a_lock(write))

    def _is_repeat(self, event: Event) -> bool:
        # Clients can choose their own audit ID, so it does not identify a request by itself.
        identity = hash((event.id, event.stage, event.received))
        if identity in self._seen or identity in self._seen_before:
            return True
        if len(self._seen) >= REMEMBERED_EVENTS:
            self._seen_before, self._seen = self._seen, set()
        self._seen.add(identity)
        return False

    def _add(self, fact: Fact) -> Result:
        match fact:
            case Read():
                return self._informers.add(fact)
            case LockWrite():
                self._locks.add(fact)
            case FailedCall():
                self._webhook_errors.add(fact)
        return Result.USED
