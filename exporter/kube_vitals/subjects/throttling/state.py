"""Full priority levels, from the list of requests in flight. Times are Unix times.

A short wait in a queue is how flow control shares seats, so only a wait of a second or more counts. But a request is
turned away after a quarter of its time-out, which for a leader's renewal is about that second. So any wait counts at a
full level that has given out no seat for as long.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kube_vitals.engine.signal import Signal
from kube_vitals.model.clock import Clock
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import Health, State
from kube_vitals.subjects.loads.accounts import Accounts
from kube_vitals.subjects.loads.objects import Page, Seat

_LONG_WAIT = 1.0
_KEEPS_WAITING_FOR = 10.0
# The pages of a full server are long, and so are read rarely.
_CLEARED_AFTER = 75.0
# A controller that has lost its lock and exited makes no request until the kubelet starts it again.
_SILENT_FOR = 360.0
_MOST_USERS = 500


@dataclass
class Waits:
    since: float
    last: float = 0
    pages: int = 0
    longest: float = 0

    @property
    def have_lasted(self) -> bool:
        return self.pages > 1 and self.last - self.since >= _KEEPS_WAITING_FOR


@dataclass
class FullLevel:
    name: str
    since: float
    last: float = 0
    # How many of the served requests each user had. Earlier pages count ever less.
    seats: Counter[str] = field(default_factory=Counter)
    waits: dict[str, Waits] = field(default_factory=dict)

    @property
    def filler(self) -> str:
        """The user who holds most of the seats, if there is one."""
        user, seats = max(self.seats.items(), key=lambda item: item[1], default=("", 0))
        return user if 2 * seats > self.seats.total() else ""


class Throttled(NamedTuple):
    controller: Controller
    level: FullLevel
    waits: Waits


class ThrottlingSignal(Signal):
    def __init__(self, accounts: Accounts, clock: Clock) -> None:
        self.accounts = accounts
        self._clock = clock
        self._levels: dict[str, FullLevel] = {}

    def observe(self, page: Page) -> None:
        now = page.at
        self._levels = {name: level for name, level in self._levels.items() if now - level.last < _CLEARED_AFTER}
        for seat in _held_up(page):
            level = self._levels.setdefault(seat.level, FullLevel(seat.level, seat.since))
            if level.last != now:
                level.last = now
                level.seats = Counter({user: kept for user, seats in level.seats.items() if (kept := seats * 3 // 4)})
                level.seats.update({user: 8 * n for user, n in _served_at(page, level.name).items()})
                level.waits = {user: waits for user, waits in level.waits.items() if now - waits.last < _SILENT_FOR}
            if seat.user in level.waits or len(level.waits) < _MOST_USERS:
                waits = level.waits.setdefault(seat.user, Waits(seat.since))
                waits.pages += waits.last != now
                waits.last, waits.longest = now, max(waits.longest, now - seat.since)

    def throttled(self) -> Iterator[Throttled]:
        """Whoever fills a level waits there too, but is no victim while another waits."""
        for level in self._levels.values():
            if self._clock.now() - level.last < _CLEARED_AFTER:
                found = [
                    Throttled(controller, level, waits)
                    for user, waits in level.waits.items()
                    for controller in self.accounts.controllers(user)
                    if controller.record.wanted
                ]
                filling = self.accounts.controllers(level.filler)
                yield from [each for each in found if each.controller not in filling] or found

    def healths(self) -> dict[Controller, Health]:
        lasting = (each for each in self.throttled() if each.waits.have_lasted)
        return {each.controller: Health(State.THROTTLED, "queued", each.waits.since) for each in lasting}


def _held_up(page: Page) -> list[Seat]:
    recently = page.at - _LONG_WAIT
    full = {seat.level for seat in page.waiting if seat.since <= recently}
    stalled = full - {seat.level for seat in page.served if seat.since > recently}
    return [seat for seat in page.waiting if seat.since <= recently or seat.level in stalled]


def _served_at(page: Page, level: str) -> Counter[str]:
    return Counter(seat.user for seat in page.served if seat.level == level)
