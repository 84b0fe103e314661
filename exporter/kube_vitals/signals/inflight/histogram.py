"""Matches streams that ended with the API servers' histogram of streaming lists, which counts only complete ones.

A killed stream and a resumed watch add nothing to it. It names the type but not the client, so it is matched by time.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import QUICK_WATCH_LIST_SECONDS, Counters, WatchListCounter
from kube_vitals.signals.inflight.attempts import Attempt

_KEPT_SECONDS = 600
_CLOCK_SLACK = 1.5
# With more quick lists than this in the same sum, the slow one's share of it is too uncertain.
_FEW_QUICK_LISTS = 3


@dataclass(slots=True)
class _Rise:
    """The streaming lists of one type that one server completed between two reads, less those already matched."""

    since: float
    until: float
    slow: float
    quick: float
    seconds: float


def draining_seconds(attempt: Attempt) -> float:
    """How long after its row a stream may be counted: the row goes when the last object is queued, not sent."""
    return max(8, attempt.seen_for / 2)


class WatchListHistogram:
    def __init__(self) -> None:
        self.read_at = 0.0
        self._rises: dict[ResourceType, list[_Rise]] = {}
        # Process -> the time that its increments cover.
        self._covered: dict[str, tuple[float, float]] = {}

    def observe(self, process: str, risen: Counters, since: float, now: float) -> None:
        self.read_at = now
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
                    self._rises.setdefault(key.type, []).append(_Rise(since, now, lists - quick, quick, seconds))

    def servers_at_once(self) -> int:
        """A server that restarts is a new process too, so only those count that were read after the newest appeared."""
        newest = max((first for first, _ in self._covered.values()), default=0)
        return sum(last >= newest for _, last in self._covered.values())

    def judge(self, streams: Iterable[Attempt], servers: int) -> None:
        """Set `complete` and `server_seconds` where they can be told. The longest stream has the first claim."""
        for stream in sorted(streams, key=lambda stream: -stream.seen_for):
            rises = self._rises.get(stream.request.collection.type, ())
            if not any(_claim(stream, rise) for rise in rises):
                counted_by = (stream.missed_at or stream.last_seen) + draining_seconds(stream)
                spans = self._covered.values()
                if sum(first <= stream.last_seen and last >= counted_by for first, last in spans) >= servers:
                    stream.complete = False


def _claim(stream: Attempt, rise: _Rise) -> bool:
    latest = (stream.missed_at or stream.last_seen) + draining_seconds(stream)
    in_time = rise.until >= stream.last_seen - _CLOCK_SLACK and rise.since <= latest
    if not (rise.slow and in_time and rise.seconds >= stream.seen_for - 0.1):
        return False
    if rise.slow == 1:
        # Only one list can be this stream, so a much longer one is another client's.
        if rise.seconds - rise.quick * QUICK_WATCH_LIST_SECONDS > latest - stream.began + stream.seen_for:
            return False
        if rise.quick <= _FEW_QUICK_LISTS:
            stream.server_seconds = rise.seconds
    stream.complete = True
    rise.slow -= 1
    rise.seconds -= stream.seen_for
    # What is left of the sum now holds this stream's error, so it sharpens no other.
    rise.quick += _FEW_QUICK_LISTS + 1
    return True
