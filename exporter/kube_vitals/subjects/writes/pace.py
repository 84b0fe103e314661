"""Whether something happens without end. Times are Unix times."""

from collections import deque
from itertools import pairwise

# Long enough to outlast a burst, and short enough for `check --duration 40s`.
PLAINLY_REPEATED = 25.0
_SLOT = 5.0
# A loop that falters for less is still the same one.
_LOOP_ENDS_AFTER = 45.0
_LONGEST_ROUND = 15 * 60
_SHORTEST_WAIT_FOR_A_ROUND = 40.0
_LONGEST_PAUSE_IN_GROWTH = 10.0
_FEWEST_CHILDREN = 20
_MOST_DELETED_SHARE = 0.1
# A bulk creation goes as fast as its client may, and ends. So does a workflow that starts pod after pod.
_BULK_PER_SECOND = 5
_LONGEST_BULK = 600.0


class Pace:
    """A run of five-second slots in each of which an object was written at least so often."""

    __slots__ = ("_began", "_count", "_hot_at", "_hot_since", "_slot", "in_slot", "rate")

    def __init__(self) -> None:
        self.in_slot = 0
        self.rate = 0.0
        self._slot = self._began = self._hot_at = self._hot_since = 0.0
        self._count = 0

    def add(self, now: float, per_second: float) -> None:
        if (slot := now // _SLOT) != self._slot:
            if slot != self._slot + 1 or self.in_slot <= per_second * _SLOT:
                self._began, self._count = now, 0
            self._slot, self.in_slot = slot, 0
        self.in_slot += 1
        self._count += 1
        if now - self._began >= PLAINLY_REPEATED:
            self._hot_since = self.looping_since(now) or self._began
            self._hot_at, self.rate = now, self._count / (now - self._began)

    @property
    def is_warm(self) -> bool:
        return self._began // _SLOT < self._slot

    def looping_since(self, now: float) -> float | None:
        return self._hot_since if now - self._hot_at < _LOOP_ENDS_AFTER else None


class Rounds:
    """Blows that may be seconds or minutes apart. They have stopped once the next is well overdue."""

    __slots__ = ("_times", "count", "since")

    def __init__(self) -> None:
        self.count = 0
        self.since = 0.0
        self._times: deque[float] = deque(maxlen=6)

    def add(self, now: float) -> None:
        if not self._times or now - self._times[-1] > _LONGEST_ROUND:
            self.count, self.since = 0, now
            self._times.clear()
        self.count += 1
        self._times.append(now)

    def go_on(self, now: float) -> bool:
        longest = max((later - earlier for earlier, later in pairwise(self._times)), default=0)
        wait = min(max(2.5 * longest, _SHORTEST_WAIT_FOR_A_ROUND), _LONGEST_ROUND)
        return bool(self._times) and now - self._times[-1] < wait

    def may_resume(self, now: float) -> bool:
        return bool(self._times) and now - self._times[-1] < _LONGEST_ROUND


class Growth:
    """The children that one owner has got, and lost, since it last went ten seconds without a new one."""

    __slots__ = ("created", "creator", "deleted", "last", "since")

    def __init__(self, now: float) -> None:
        self.since = self.last = now
        self.created = self.deleted = 0
        self.creator = ""

    @property
    def rate(self) -> float:
        return self.created / max(1, self.last - self.since)

    def has_paused(self, now: float) -> bool:
        return now - self.last > (_LOOP_ENDS_AFTER if self._is_long() else _LONGEST_PAUSE_IN_GROWTH)

    def runs_away(self, *, of_pods: bool) -> bool:
        bulk = (of_pods or self.rate > _BULK_PER_SECOND) and self.last - self.since < _LONGEST_BULK
        piles_up = self.created >= _FEWEST_CHILDREN and self.deleted <= _MOST_DELETED_SHARE * self.created
        return piles_up and not bulk and self.last - self.since >= PLAINLY_REPEATED

    def _is_long(self) -> bool:
        return self.last - self.since > 120
