"""How long to wait between two reads of the page.

While an API server writes the page, it admits no other request. So the more a read costs it, the rarer reads become.
"""

from collections import deque
from statistics import median_low

_FASTER_WHILE_LOADING = 4
_SHORTEST_PAUSE = 0.25
_LONGEST_PAUSE = 60.0
_LONGEST_PAUSE_WHILE_REFUSED = 25.0
# About 170 rows a second, which keeps an API server well under 1% of a core.
_BYTES_PER_SECOND = 64_000
_PAUSE_PER_WAIT = 10
# A page that outgrows the server's socket buffer makes the server wait for the network, for 1% of its time at most.
_BUFFERED_BYTES = 32 * 1024
_PAUSE_PER_TRANSFER = 100


class ReadPacing:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._size = 0
        self._failures = 0
        self._pause_if_refused = _LONGEST_PAUSE_WHILE_REFUSED
        # The pause that each recent answer's slowness asks for. One slow answer may be the exporter's own fault.
        self._slowness: deque[float] = deque([0, 0], maxlen=3)

    def answered(self, size: int, waited: float, transferred: float) -> None:
        """`waited` is the seconds until the first byte, and `transferred` those from there to the last."""
        self._size, self._failures, self._pause_if_refused = size, 0, self._interval
        transfer = transferred * _PAUSE_PER_TRANSFER if size > _BUFFERED_BYTES else 0
        self._slowness.append(max(transfer, (waited + transferred) * _PAUSE_PER_WAIT))

    def failed(self) -> None:
        self._failures += 1

    def refused(self) -> float:
        """Returns how long to wait.

        A restarting API server refuses everyone until it has loaded its roles. Controllers load again just after
        that, so a page that could be read before is soon tried again.
        """
        pause = self._pause_if_refused
        self._pause_if_refused = min(2 * pause, _LONGEST_PAUSE_WHILE_REFUSED)
        return pause

    def pause(self, *, loading: bool) -> float:
        if self._failures:
            return max(self._interval, min(2.0 ** min(self._failures, 10), _LONGEST_PAUSE))
        wanted = self._interval / _FASTER_WHILE_LOADING if loading else self._interval
        bearable = max(self._size / _BYTES_PER_SECOND, median_low(self._slowness))
        return max(wanted, _SHORTEST_PAUSE, min(bearable, _LONGEST_PAUSE))
