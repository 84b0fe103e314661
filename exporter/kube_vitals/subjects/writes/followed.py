"""One object that is written often, and whether its writers undo each other.

Metadata shows a field passing back and forth between two managers. That alone is no fight: two controllers may share a
list of conditions. So the object is then watched whole, to see whether a value comes back. Writers of one name leave
no such trace in metadata; their object takes the same two contents in turn.
"""

from collections import Counter, deque
from collections.abc import Mapping
from typing import NamedTuple

from kube_vitals.model.dated import Writes
from kube_vitals.model.grouping import grouped
from kube_vitals.subjects.controllers.writers import KUBERNETES_OWN
from kube_vitals.subjects.writes import fields
from kube_vitals.subjects.writes.fields import Path
from kube_vitals.subjects.writes.pace import Pace, Rounds

_SWAPS_TO_LOOK = 2
# Two writes pass before an object is followed, so this is the third round.
_SWAPS_TO_REPORT = 4
# Where no value may be read, as of a Secret.
_SWAPS_WITHOUT_VALUES = 6
_WRITES_TO_LOOK = 3
_TURNS_TO_REPORT = 6
_MOST_FIELDS = 8
# An entry's time is cut to whole seconds, and the watch may lag.
_WRITTEN_WITHIN = 5


class Contest(NamedTuple):
    field: Path
    # The same name twice, where the writers share one.
    managers: tuple[str, str]
    rounds: Rounds


class Values:
    """Hashes of what an object has held, from a watch of it alone."""

    def __init__(self) -> None:
        self.rounds = Rounds()
        self._wholes: deque[int] = deque(maxlen=2 * _TURNS_TO_REPORT)
        self._current: dict[Path, int] = {}
        self._history: dict[Path, deque[int]] = {}

    def observe(self, current: dict[Path, int], now: float) -> None:
        before, self._current = self._current, current
        if current == before:
            return
        self._wholes.append(hash(frozenset(current.items())))
        self.rounds.add(now)
        for path in current.keys() | before.keys() if before else ():
            if current.get(path) != before.get(path) and (path in self._history or len(self._history) < 100):
                self._history.setdefault(path, deque([before.get(path, 0)], 6)).append(current.get(path, 0))

    def came_back(self, field: Path) -> bool:
        """Whether one side has put back what it wrote before. The other, such as an autoscaler, need not."""
        within = field[: field.index(fields.ELEMENT)] if fields.ELEMENT in field else field
        histories = (list(values) for path, values in self._history.items() if path[: len(within)] == within)
        return any(one == other for values in histories for one, other in zip(values, values[2:], strict=False))

    @property
    def alternating_field(self) -> Path | None:
        if len(self._wholes) < _TURNS_TO_REPORT or 3 * len(set(self._wholes)) > len(self._wholes):
            return None
        return min(self._history, key=lambda path: (-len(self._history[path]), path), default=None)

    @property
    def shows_progress(self) -> bool:
        return len(set(self._wholes)) > 4


class Followed:
    def __init__(self, now: float) -> None:
        self.pace = Pace()
        self.last_written = now
        self.values: Values | None = None
        self.ignored = False
        # How many of the writes that were looked into each manager made.
        self.writers: Counter[str] = Counter()
        # The managers that write through the scale subresource, whose entries have no time.
        self.scalers: frozenset[str] = frozenset()
        self._field_sets: Mapping[str, list[bytes]] = {}
        self._swaps: dict[tuple[Path, tuple[str, str]], Rounds] = {}

    def observe(self, writes: Writes, now: float) -> None:
        before = self._field_sets
        self._field_sets = grouped((manager, fields.shared(owned)) for manager, _, owned in writes.entries)
        if writer := last_writer(writes, now):
            self.writers[writer] += 1
        if self.writers.total() > 100:
            self.writers = Counter({name: count // 2 for name, count in self.writers.items() if count > 1})
        if scalers := {manager for manager, time, _ in writes.entries if not time}:
            self.scalers = frozenset(scalers)
        swapped = {(field, (min(pair), max(pair))) for field, *pair in fields.moved(before, self._field_sets)}
        if swapped:
            self._swaps = {key: rounds for key, rounds in self._swaps.items() if rounds.may_resume(now)}
        for key in sorted(swapped):
            if key in self._swaps or len(self._swaps) < _MOST_FIELDS:
                self._swaps.setdefault(key, Rounds()).add(now)

    @property
    def writer(self) -> str:
        return max(self.writers, key=self.writers.__getitem__, default="")

    def has_swapped(self, now: float, times: int = _SWAPS_TO_LOOK) -> bool:
        return any(rounds.count >= times and rounds.may_resume(now) for rounds in self._swaps.values())

    @property
    def may_have_namesakes(self) -> bool:
        """Whether one name keeps writing it, in a way that has not yet been seen to make progress."""
        alone = self.writers[self.writer] >= max(_WRITES_TO_LOOK, 0.8 * self.writers.total()) and not self._swaps
        return (
            alone
            and self.writer not in KUBERNETES_OWN | self.scalers
            and not (self.values and self.values.shows_progress)
        )

    def contest(self, now: float, *, readable: bool) -> Contest | None:
        values = self.values
        for (field, managers), rounds in sorted(self._swaps.items(), key=lambda item: (-item[1].count, item[0])):
            if readable:
                undone = rounds.count >= _SWAPS_TO_REPORT and values is not None and values.came_back(field)
            else:
                undone = rounds.count >= _SWAPS_WITHOUT_VALUES
            if undone and rounds.go_on(now):
                return Contest(field, managers, rounds)
        if values and self.may_have_namesakes and (alternating := values.alternating_field):
            return Contest(alternating, (self.writer, self.writer), values.rounds) if values.rounds.go_on(now) else None
        return None


def last_writer(writes: Writes, now: float) -> str:
    """Empty where no entry shows this write: one that only removes a field, or any on Kubernetes 1.24."""
    manager, time, _ = max(writes.entries, key=lambda entry: entry[1], default=("", 0, b""))
    return manager if now - time < _WRITTEN_WITHIN else ""
