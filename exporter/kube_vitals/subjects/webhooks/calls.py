"""Calls to each webhook, summed over the API servers. The totals never fall."""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from kube_vitals.model.clock import Clock
from kube_vitals.model.histogram import Histogram
from kube_vitals.model.server_metrics import Counters, Increments, WebhookCounter, WebhookId

OUTCOMES = ("blocked", "bypassed", "cancelled")
RECENT = 300
_ERRORS_IN_A_ROW = 3
# Two readings of the counters, so that a second API server has its say.
_RECOVERED_AFTER = 60
# The API server's own bounds, so that a histogram has its buckets before its first call. Others are added when met.
_BUCKETS = {"admission": (0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 25), "conversion": ()}


@dataclass
class Calls:
    """Counts by `calls`, `denials` and outcome."""

    counts: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    @property
    def errors(self) -> int:
        return sum(self.counts[outcome] for outcome in OUTCOMES)

    @property
    def successes(self) -> int:
        """Denials are among them: the call itself worked."""
        return max(0, self.counts["calls"] - self.errors)

    def share_of(self, timeout: float) -> float | None:
        """The mean time of a successful call, over the time-out. Each error is taken to have used all of that."""
        return max(0, self.seconds / timeout - self.errors) / self.successes if self.successes and timeout else None

    def add(self, other: "Calls") -> None:
        self.counts += other.counts
        self.seconds += other.seconds


class CallHistory:
    def __init__(self, webhook: WebhookId) -> None:
        self.total = Calls()
        self.durations = Histogram(_BUCKETS["conversion" if webhook.phase == "conversion" else "admission"])
        # All three are Unix times.
        self.last_call: float | None = None
        self.failing_since: float | None = None
        # Calls were made after this time, and none has failed since.
        self.working_since: float | None = None
        self.worked_before_failing = False
        # When the present run of errors was first read, and when last. Unix times.
        self.first_error_read: float | None = None
        self.last_error_read: float | None = None
        self.errors_since_success = 0
        # (calls, errors) by the number of their window, each RECENT long.
        self.windows: dict[int, tuple[int, int]] = {}
        self._recent: deque[tuple[float, Calls]] = deque()

    def recent(self, now: float) -> Calls:
        calls = Calls()
        for time, step in self._recent:
            if now - time < RECENT:
                calls.add(step)
        return calls

    def only_fails(self, now: float) -> bool:
        """Every recent call failed, or several have since the last that worked."""
        calls = self.recent(now)
        return bool(calls.errors) and (not calls.successes or self.errors_since_success >= _ERRORS_IN_A_ROW)

    def slow_since(self, seconds: float) -> float | None:
        """The first recent reading in which a call took longer than `seconds` on average."""
        return next((time for time, step in self._recent if step.seconds > seconds * step.counts["calls"] > 0), None)

    def has_recovered(self, now: float) -> bool:
        return self.working_since is not None and now - (self.last_error_read or 0) > _RECOVERED_AFTER

    def windows_since(self, start: float) -> dict[int, tuple[int, int]]:
        return {number: counts for number, counts in self.windows.items() if number >= start // RECENT}

    def add(self, step: Calls, since: float, now: float) -> None:
        if step.errors and not self.recent(now).errors:
            self.failing_since, self.first_error_read = since, now
            self.worked_before_failing = self.working_since is not None
        self.errors_since_success = 0 if step.successes else self.errors_since_success + step.errors
        if step.errors:
            self.working_since, self.last_error_read = None, now
        elif step.counts["calls"]:
            self.working_since = since
        self.total.add(step)
        self.last_call = now
        calls, errors = self.windows.get(int(now // RECENT), (0, 0))
        self.windows[int(now // RECENT)] = calls + step.counts["calls"], errors + step.errors
        self._recent.append((now, step))
        while now - self._recent[0][0] >= RECENT:
            self._recent.popleft()


class CallLedger:
    def __init__(self, clock: Clock, period: float) -> None:
        """`period` is how long errors are remembered, window by window."""
        self.histories: dict[WebhookId, CallHistory] = {}
        self._period = period
        self._clock = clock

    def of(self, webhook: WebhookId) -> CallHistory:
        return self.histories.get(webhook) or CallHistory(webhook)

    def forget_all_but(self, wanted: Container[WebhookId]) -> None:
        self.histories = {webhook: history for webhook, history in self.histories.items() if webhook in wanted}

    def observe(self, increments: Increments) -> None:
        buckets: dict[WebhookId, dict[float, int]] = defaultdict(dict)
        for key, rise in increments.counters.items():
            if isinstance(key, WebhookCounter) and not isinstance(key.what, str):
                buckets[key.webhook][key.what] = round(rise)
        for webhook, step in by_webhook([increments.counters]).items():
            history = self.histories[webhook] = self.of(webhook)
            history.add(step, increments.since, self._clock.now())
            history.windows = history.windows_since(self._clock.now() - self._period)
            history.durations.sum += step.seconds
            below = 0
            for bound, cumulative in sorted(buckets[webhook].items()):
                history.durations.add(bound, max(0, cumulative - below))
                below = max(below, cumulative)


def by_webhook(sets: Iterable[Counters]) -> dict[WebhookId, Calls]:
    calls: dict[WebhookId, Calls] = defaultdict(Calls)
    for counters in sets:
        for key, value in counters.items():
            if isinstance(key, WebhookCounter):
                entry = calls[key.webhook]
                if key.what == "seconds":
                    entry.seconds += value
                elif isinstance(key.what, str):
                    entry.counts[key.what] += round(value)
    return dict(calls)
