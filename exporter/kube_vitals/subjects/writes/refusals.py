"""Writes that the API server refuses without end. They make no event, and its counters name no client."""

from collections import Counter
from dataclasses import dataclass, field

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import Increments, WriteCounter
from kube_vitals.subjects.writes.pace import PLAINLY_REPEATED

_CONFLICT = 409
_SIGHTINGS_TO_NAME = 2


@dataclass
class Refusals:
    """Times are Unix times."""

    since: float
    last: float = 0
    readings: int = 0
    rate: float = 0
    # How often each user was caught in flight writing the type since.
    seen_writing: Counter[str] = field(default_factory=Counter)

    @property
    def user(self) -> str:
        """A client that writes several times a second is caught far more often than all others."""
        user, sightings = max(self.seen_writing.items(), key=lambda item: item[1], default=("", 0))
        return user if sightings >= _SIGHTINGS_TO_NAME and 4 * sightings >= 3 * self.seen_writing.total() else ""


class RefusedWrites:
    def __init__(self, per_second: float, interval: float) -> None:
        self._per_second = per_second
        # A balancer may show other API servers in between.
        self._ends_after = 3 * interval + 10
        self._runs: dict[WriteCounter, Refusals] = {}

    def observe(self, increments: Increments, now: float) -> None:
        self._runs = {key: run for key, run in self._runs.items() if now - run.last < self._ends_after}
        seconds = max(1, now - increments.since)
        for key, rise in increments.counters.items():
            if not isinstance(key, WriteCounter) or key.code == 200 or rise <= self._per_second * seconds:
                continue
            # Conflicts are part of ordinary work, in proportion to the writes that succeed.
            if key.code != _CONFLICT or rise > 2 * increments.counters.get(key._replace(code=200), 0):
                run = self._runs.setdefault(key, Refusals(increments.since))
                run.last, run.readings, run.rate = now, run.readings + 1, rise / seconds

    def note_in_flight(self, user: str, type_: ResourceType) -> None:
        for key, run in self._runs.items():
            if key.type == type_ and (user in run.seen_writing or len(run.seen_writing) < 20):
                run.seen_writing[user] += 1

    def endless(self, now: float) -> dict[WriteCounter, Refusals]:
        return {
            key: run
            for key, run in self._runs.items()
            if run.readings > 1 and run.last - run.since >= PLAINLY_REPEATED and now - run.last < self._ends_after
        }
