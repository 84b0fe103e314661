"""The reads that are due. One that keeps finding nothing new is put off, so a busy neighbour costs few requests."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from kube_vitals.model.clock import Clock

J = TypeVar("J", bound=Hashable)

_FREE_MISSES = 4
_LONGEST_PAUSE = 60.0
# However many are put off, together they come this far apart.
_SECONDS_PER_JOB = 4.0
_OBJECTS_PER_SECOND = 20
_RETRY_AFTER = 5.0


class _Pace(NamedTuple):
    misses: int
    not_before: float


class Backlog(Generic[J]):
    def __init__(self, clock: Clock, wake: asyncio.Event) -> None:
        self._clock = clock
        self._wake = wake
        self._due: dict[J, None] = {}
        self._paces: dict[J, _Pace] = {}

    def __contains__(self, job: object) -> bool:
        return job in self._due

    def add(self, job: J, *, urgent: bool = False) -> None:
        if urgent:
            self._paces.pop(job, None)
        if urgent or job not in self._due:
            self._due[job] = None
            if job not in self._paces or self._paces[job].misses <= _FREE_MISSES:
                self._wake.set()

    def take(self, most: int | None = None, first: Callable[[J], bool] = bool) -> list[J]:
        """Where there are too many, those for which `first` holds are taken before the others."""
        now = self._clock.monotonic()
        self._paces = {
            job: pace for job, pace in self._paces.items() if job in self._due or now - pace.not_before < _LONGEST_PAUSE
        }
        ready = [job for job in self._due if job not in self._paces or self._paces[job].not_before <= now]
        if most and len(ready) > most:
            ready = sorted(ready, key=first, reverse=True)[:most]
            self._wake.set()
        for job in ready:
            del self._due[job]
        return ready

    def done(self, job: J, *, fruitful: bool, objects: int = 0) -> None:
        misses = 0 if fruitful else self._paces.get(job, _Pace(0, 0)).misses + 1
        pause = 0.0
        if misses > _FREE_MISSES:
            slowed = sum(pace.misses > _FREE_MISSES for pace in self._paces.values())
            pause = min(2.0 ** min(misses - _FREE_MISSES, 20), max(_LONGEST_PAUSE, _SECONDS_PER_JOB * slowed))
            pause = max(pause, objects / _OBJECTS_PER_SECOND)
        self._paces[job] = _Pace(misses, self._clock.monotonic() + pause)

    def failed(self, job: J) -> None:
        self._due[job] = None
        self._paces[job] = _Pace(0, self._clock.monotonic() + _RETRY_AFTER)
