"""How much later than usual a holder's writes arrive. The clocks need not agree, only keep their difference.

A fixed-rate holder is known by fabric8's record, by a field manager that starts with fabric8 or kubert, or once a write
arrives late and the next stamp is on time. For these, a watch that lags steadily looks like latency, and slow answers
are unseen. Before Kubernetes 1.25 only fabric8 and kubert are recognised.
"""

import math
from typing import NamedTuple

# The fastest that NTP slews a clock, in seconds a second.
_MAX_DRIFT = 0.0005
# A delay below this may be drift. A larger one is never learnt as normal.
_DRIFT_FOLLOWED_UP_TO = 0.5
# The API server's times are cut to whole seconds.
_SERVER_RESOLUTION = 0.99


class Renewal(NamedTuple):
    # On the holder's clock.
    stamp: float
    # Monotonic.
    arrival: float
    # How old the stamp was on arrival, by the API server's clock.
    lateness: float
    # When the API server began to handle the write, on its own clock.
    written: float | None


class Delay(NamedTuple):
    seconds: float
    # Whether the API server itself got the write late, which a slow watch cannot explain.
    before_the_server: bool


class WriteDelay:
    def __init__(self) -> None:
        self._least_to_arrival = self._least_to_server = math.inf
        self._last: Renewal | None = None
        self._pending: Delay | None = None

    def of_previous(self, renewal: Renewal) -> Delay | None:
        """A delay counts only once the next renewal shows that the two were not held up together in the watch."""
        last, self._last = self._last, renewal
        previous, self._pending = self._pending, self._measure(renewal, renewal.arrival - last.arrival if last else 0)
        if last and renewal.arrival - last.arrival < (renewal.stamp - last.stamp) / 10:
            previous = self._pending = None
        return previous

    def _measure(self, renewal: Renewal, elapsed: float) -> Delay:
        to_arrival = renewal.arrival - renewal.stamp
        to_server = math.inf if renewal.written is None else renewal.written - renewal.stamp
        excess = to_arrival - self._least_to_arrival
        if excess > 2 * _SERVER_RESOLUTION and abs(renewal.lateness) < _DRIFT_FOLLOWED_UP_TO:
            # It is on time by the API server's clock, so the holder's clock was ahead and has been corrected.
            self._least_to_arrival = self._least_to_server = math.inf
        drift = _MAX_DRIFT * elapsed if excess < _DRIFT_FOLLOWED_UP_TO else 0
        self._least_to_arrival = min(self._least_to_arrival + drift, to_arrival)
        self._least_to_server = min(self._least_to_server + drift, to_server)
        seconds = to_arrival - self._least_to_arrival
        late_at_server = renewal.written is not None and to_server - self._least_to_server > _SERVER_RESOLUTION
        return Delay(seconds, late_at_server and seconds > _SERVER_RESOLUTION)
