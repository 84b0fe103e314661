"""Turn the counters of several API servers, met one at a time through a load balancer, into increments."""

from collections.abc import Iterator
from dataclasses import dataclass

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.signal import Signal
from kube_vitals.model.clock import Clock
from kube_vitals.model.server_metrics import Counters, Increments, ServerMetrics
from kube_vitals.model.sync import Failure

_MAX_PROCESSES = 64


@dataclass
class _Process:
    highest: Counters
    seen_at: float


class ApiServers(Signal):
    def __init__(self, clock: Clock, interval: float) -> None:
        self.failure: Failure | None = None
        self.ever_read = False
        self._clock = clock
        # A process that returns after this long is a new baseline, so that its old errors do not arrive as a burst.
        self._memory = max(600, 20 * interval)
        self._processes: dict[str, _Process] = {}

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        return {"apiserver_metrics": self.up and not outage}

    def settled(self) -> bool:
        return bool(self.ever_read or self.failure)

    def gaps(self) -> Iterator[Gap]:
        if not self.up:
            yield Gap.of("webhook call errors and type sizes (the API server's /metrics)", self.failure)

    @property
    def up(self) -> bool:
        return self.ever_read and not self.failure

    def processes(self) -> list[Counters]:
        """The totals of each process seen recently, since it started."""
        horizon = self._clock.monotonic() - self._memory
        return [process.highest for process in self._processes.values() if process.seen_at > horizon]

    def observe(self, reading: ServerMetrics) -> Increments:
        now = self._clock.monotonic()
        self.failure, self.ever_read = None, True
        recent = [(name, process) for name, process in self._processes.items() if now - process.seen_at < self._memory]
        self._processes = dict(recent[-_MAX_PROCESSES:])
        process = self._processes.pop(reading.process, None) or _Process(dict(reading.counters), now)
        self._processes[reading.process] = process
        # A series that is new in a known process started at 0. Derived values can dip, so count from the highest seen.
        risen = {
            key: rise for key, value in reading.counters.items() if (rise := value - process.highest.get(key, 0)) > 0
        }
        process.highest.update({key: reading.counters[key] for key in risen})
        since, process.seen_at = self._clock.now() - (now - process.seen_at), now
        return Increments(risen, since)
