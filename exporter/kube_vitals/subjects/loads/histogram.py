"""Matches streams that ended with the API servers' histogram of streaming lists, which counts only complete ones.

A killed stream and a resumed watch add nothing to it. It names the type but not the client, so it is matched by time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import QUICK_WATCH_LIST_SECONDS, Increments, ServerMetrics, WatchListCounter
from kube_vitals.subjects.loads.attempts import Attempt, Outcome

_KEPT_SECONDS = 600
_CLOCK_SLACK = 1.5
_ROUNDING = 0.1
# With more quick lists than this in the same sum, the slow one's share of it is too uncertain.
_FEW_QUICK_LISTS = 3


@dataclass(slots=True)
class _Rise:
    """The streaming lists of one type that one server completed between two reads, less those already matched."""

    # When that server's process started.
    started: float
    since: float
    until: float
    slow: float
    quick: float
    seconds: float
    candidates: set[Attempt] = field(default_factory=set)


class WatchListHistogram:
    def __init__(self) -> None:
        self.read_at = 0.0
        self._newest_start = 0.0
        self._rises: dict[ResourceType, list[_Rise]] = {}
        # Process -> the time that its increments cover.
        self._covered: dict[str, tuple[float, float]] = {}

    def observe(self, reading: ServerMetrics, increments: Increments, now: float) -> None:
        process, started, (risen, since) = reading.process, reading.started, increments
        # Every client loads again after a restart, often before the new process is first read.
        if process not in self._covered and 0 < self.read_at < started + _CLOCK_SLACK:
            risen, since = reading.counters, started
        self.read_at, self._newest_start = now, max(self._newest_start, started)
        self._covered = {name: span for name, span in self._covered.items() if now - span[1] < _KEPT_SECONDS}
        self._covered[process] = (self._covered.get(process, (now, now))[0], now)
        self._rises = {
            type_: recent
            for type_, rises in self._rises.items()
            if (recent := [rise for rise in rises if now - rise.until < _KEPT_SECONDS])
        }
        for key, lists in risen.items():
            if isinstance(key, WatchListCounter) and key.what == "count":
                quick, seconds = (risen.get(WatchListCounter(key.type, what), 0) for what in ("quick", "sum"))
                if lists > quick:
                    rise = _Rise(started, since, now, lists - quick, quick, seconds)
                    self._rises.setdefault(key.type, []).append(rise)

    def servers_at_once(self) -> int:
        """A server that restarts is a new process too, so only those count that were read after the newest appeared."""
        newest = max((first for first, _ in self._covered.values()), default=0)
        return sum(last >= newest for _, last in self._covered.values())

    def judge(self, streams: Sequence[Attempt], servers: int) -> None:
        """Set `complete` and `server_seconds` where they can be told. `streams` includes those that still run."""
        for stream in streams:
            stream.contested = False
        for type_ in {stream.request.collection.type for stream in streams}:
            alike = [stream for stream in streams if stream.request.collection.type == type_]
            for rise in self._rises.get(type_, ()):
                _match(rise, [stream for stream in alike if stream.complete is None and _fits(stream, rise)])
        spans = self._covered.values()
        for stream in streams:
            if stream.ended and stream.complete is None and not stream.contested:
                counted_by = _counted_by(stream)
                lost_its_server = servers == 1 and stream.began < self._newest_start <= counted_by
                looked = sum(first <= stream.last_seen and last >= counted_by for first, last in spans)
                if lost_its_server or looked >= servers:
                    stream.complete = False


def _counted_by(stream: Attempt) -> float:
    """A stream is counted some time after its row goes, which is when the last object is queued, not sent."""
    return (stream.missed_at or stream.last_seen) + max(8, stream.seen_for / 2)


def _fits(stream: Attempt, rise: _Rise) -> bool:
    if stream.began < rise.started:
        return False
    in_time = rise.until >= stream.last_seen - _CLOCK_SLACK and rise.since <= _counted_by(stream)
    # Where there is only one slow list, a much longer one is another client's.
    least = rise.seconds - rise.quick * QUICK_WATCH_LIST_SECONDS if rise.slow == 1 else 0
    longest = _counted_by(stream) - stream.began + stream.seen_for
    return bool(rise.slow) and in_time and stream.seen_for - _ROUNDING <= rise.seconds and least <= longest


def _match(rise: _Rise, fitting: list[Attempt]) -> None:
    """A wrong match would call a killed stream complete, so none is made while there are too many candidates."""
    rise.candidates.update(stream for stream in fitting if stream.ended)
    # A stream stays a candidate after it is given up, unless it is known to have died.
    rise.candidates = {
        stream for stream in rise.candidates if stream.outcome is not Outcome.DIED and not stream.complete
    }
    candidates = rise.candidates.union(fitting)
    if len(candidates) > rise.slow or sum(stream.seen_for - _ROUNDING for stream in candidates) > rise.seconds:
        for stream in fitting:
            stream.contested = True
        return
    alone = rise.slow == 1 and rise.quick <= _FEW_QUICK_LISTS
    for stream in fitting:
        if stream.ended:
            stream.complete, stream.server_seconds = True, rise.seconds if alone else None
            rise.slow -= 1
            rise.seconds -= stream.seen_for
            # What is left of the sum now holds this stream's error, so it sharpens no other.
            rise.quick += _FEW_QUICK_LISTS + 1
