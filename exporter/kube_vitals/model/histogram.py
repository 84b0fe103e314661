import math
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate


class Histogram:
    """Observations by bucket. Counts are kept per bucket, so that sources with different bounds can be added."""

    __slots__ = ("_bounds", "_counts", "sum")

    def __init__(self, bounds: Iterable[float] = ()) -> None:
        self._bounds = sorted({*bounds, math.inf})
        self._counts = [0] * len(self._bounds)
        self.sum = 0.0

    def observe(self, value: float) -> None:
        self._counts[bisect_left(self._bounds, value)] += 1
        self.sum += value

    def add(self, bound: float, count: int) -> None:
        """Add `count` observations to the bucket that ends at `bound`. The caller adds their sum."""
        index = bisect_left(self._bounds, bound)
        if self._bounds[index] != bound:
            self._bounds.insert(index, bound)
            self._counts.insert(index, 0)
        self._counts[index] += count

    def copy(self) -> "Histogram":
        twin = Histogram()
        twin._bounds, twin._counts, twin.sum = self._bounds.copy(), self._counts.copy(), self.sum
        return twin

    @property
    def count(self) -> int:
        return sum(self._counts)

    def cumulative(self) -> list[tuple[float, int]]:
        return list(zip(self._bounds, accumulate(self._counts), strict=True))
