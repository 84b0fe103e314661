"""How long a holder's renewals take, from the times that it stamps on them.

A holder stamps the time, sends the renewal, waits for the answer and then sleeps a fixed period. So the interval
between two stamps is that period plus the time that the first renewal took, all on one clock. A holder that renews
at a fixed rate keeps its interval however slow it is, and is measured by how late its writes arrive instead.

A holder that was slow before it was first seen is known by its default period. A healthy holder with a longer period is
taken for slow if its clock is behind by just the difference.
"""

from collections import deque
from statistics import median_low

from kube_vitals.subjects.leases.write_delay import Renewal, WriteDelay

# Few enough to learn soon after start; with this many, one odd interval cannot set the cadence.
_INTERVALS_TO_LEARN = 3
_WINDOW = 15
# How far a stamp may run ahead of this clock before the holder's clock is taken to have been stepped.
_STEP_TOLERANCE = 0.5
# Lease duration -> retry period, as client-go and controller-runtime, Knative, and OpenShift set them.
_DEFAULT_PERIODS: dict[float, float] = {15: 2, 60: 10, 137: 26}
_PERIOD_TOLERANCE = 0.6


class Cadence:
    """One per holder. `whole_seconds` is for stamps that have no fraction."""

    def __init__(self, duration: float, *, legacy: bool, whole_seconds: bool, fixed_rate: bool) -> None:
        # The lowest median interval so far. It never rises, so no slowdown is ever learnt as normal.
        self._learnt: float | None = None
        self._duration = duration
        self._default_period = None if legacy or fixed_rate else _DEFAULT_PERIODS.get(duration)
        self._slowed_default: deque[bool] = deque(maxlen=_WINDOW)
        self._whole_seconds = whole_seconds
        self._intervals: deque[float] = deque(maxlen=_WINDOW)
        # Arrival less stamp: the clocks' difference plus delays, which only ever add.
        self._lags: deque[float] = deque(maxlen=_WINDOW)
        self._last: Renewal | None = None
        self._fixed_rate = fixed_rate
        self._write_delay = WriteDelay()

    @property
    def usual(self) -> float | None:
        if self._default_period and 2 * sum(self._slowed_default) > len(self._slowed_default):
            return min(self._default_period, self._learnt or self._default_period)
        return self._learnt

    def interrupt(self) -> None:
        """Renewals may have been missed: take no sample from the last one to the next."""
        self._last = None
        self._lags.clear()
        self._write_delay = WriteDelay()

    def renewed(self, renewal: Renewal) -> float | None:
        """The latency of the renewal before this one, if that is a fair sample."""
        stamp, arrival = renewal.stamp, renewal.arrival
        last, self._last = self._last, renewal
        delay = self._write_delay.of_previous(renewal)
        least_lag = min(self._lags, default=None)
        self._lags.append(arrival - stamp)
        if last is None or least_lag is None:
            return None
        interval, between_arrivals = stamp - last.stamp, arrival - last.arrival
        tolerance = _STEP_TOLERANCE + self._whole_seconds
        stepped_forward = arrival - stamp < least_lag - tolerance
        stepped_back = interval <= 0 or interval < min(self.usual or between_arrivals, between_arrivals) - tolerance
        if stepped_back:
            self._write_delay = WriteDelay()
        if stepped_forward or stepped_back:
            self._lags = deque([arrival - stamp], _WINDOW)
            return None
        # Renewals that arrive in a burst were held up on the way.
        if self._whole_seconds and abs(between_arrivals - interval) < 1.25 and between_arrivals > 0.1:
            interval = between_arrivals  # agrees with the stamps, and is finer
        self._intervals.append(interval)
        # A holder that sleeps between renewals would have stamped this one later by the whole of that delay.
        if delay and delay.before_the_server and self._learnt and interval < self._learnt + delay.seconds - tolerance:
            self._fixed_rate, self._default_period = True, None
        if self._fixed_rate:
            # Not the lowest median: after a slowdown such a holder catches up with a run of quick renewals.
            self._learnt = median_low(self._intervals)
            return delay.seconds if delay else None
        self._slowed_default.append(self._is_slowed_default(interval, last.lateness))
        if len(self._intervals) >= _INTERVALS_TO_LEARN:
            self._learnt = min(self._learnt or float("inf"), median_low(self._intervals))
        return None if self.usual is None else max(0, interval - self.usual)

    def _is_slowed_default(self, interval: float, lateness: float) -> bool:
        """A holder that was slow before it was first seen has no healthy cadence to learn.

        A long interval may be its setting, and a late stamp its clock. But if the one exceeds the default period by
        just the other, the renewal took that long.
        """
        if self._default_period is None or lateness <= self._duration / 10:
            return False
        return abs(interval - lateness - self._default_period) < _PERIOD_TOLERANCE
