"""Work that readers share. A result is reused for a multiple of what it cost, so a cheap one is always fresh."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Generic, TypeVar

from kube_vitals.assembly import diagnose
from kube_vitals.engine.findings import Report
from kube_vitals.engine.history import History
from kube_vitals.engine.vitals import Vitals
from kube_vitals.event_loop import catch_up
from kube_vitals.model.clock import Clock

T = TypeVar("T")

# Work that takes less is never reused.
_CHEAP = 0.05
_REUSE_PER_SECOND_SPENT = 20
# With the time that the work itself takes, a rendered report is then at most 10 s old.
_LONGEST_REPORT_REUSE = 5.0
_LONGEST_RENDERING_REUSE = 3.0
_HISTORY_PAUSES = 5.0, 60.0
_HISTORY_PAUSE_PER_SECOND_SPENT = 500


def _stale_at(clock: Clock, began: float, longest: float) -> float:
    now = clock.monotonic()
    return now + min(max(0, now - began - _CHEAP) * _REUSE_PER_SECOND_SPENT, longest)


class LatestReport:
    """Evaluates when asked, and now and then for the history."""

    def __init__(self, vitals: Vitals) -> None:
        self._first_seen: dict[object, float] = {}
        self._vitals = vitals
        self._report: Report | None = None
        self._stale_at = 0.0
        self._history = History()

    def get(self) -> Report:
        clock = self._vitals.clock
        if self._report is None or clock.monotonic() >= self._stale_at:
            began, self._report = clock.monotonic(), None  # two reports at once would double the peak
            report = diagnose(self._vitals)
            present: list[object] = [finding.id for finding in report.findings]
            present += (key for alert in report.alerts for key in (alert.subject, (alert.subject, alert.text)))
            self._first_seen = {key: self._first_seen.get(key, report.now) for key in present}
            self._report = replace(report, first_seen=self._first_seen)
            self._stale_at = _stale_at(clock, began, _LONGEST_REPORT_REUSE)
        return self._report

    def with_history(self) -> Report:
        return replace(self.get(), history=self._history.episodes())

    def advance_history(self) -> None:
        # Until all is read, a finding may lack its cause.
        if self._vitals.ready():
            self._history.advance(self.get())

    async def keep_history(self) -> None:
        clock = self._vitals.clock
        while True:
            await catch_up()
            began = clock.monotonic()
            self.advance_history()
            wanted = (clock.monotonic() - began) * _HISTORY_PAUSE_PER_SECOND_SPENT
            await asyncio.sleep(min(max(wanted, _HISTORY_PAUSES[0]), _HISTORY_PAUSES[1]))


class Shared(Generic[T]):
    """Readers who come while `render` runs wait for that one result."""

    def __init__(self, clock: Clock, render: Callable[[], Awaitable[T]]) -> None:
        self._clock = clock
        self._render = render
        self._rendering: asyncio.Task[T] | None = None

    async def get(self) -> T:
        self._rendering = self._rendering or asyncio.create_task(self._render_and_expire())
        # One reader who hangs up must not cancel the work for the others.
        return await asyncio.shield(self._rendering)

    async def _render_and_expire(self) -> T:
        began = self._clock.monotonic()
        try:
            return await self._render()
        finally:
            reuse = _stale_at(self._clock, began, _LONGEST_RENDERING_REUSE) - self._clock.monotonic()
            asyncio.get_running_loop().call_later(reuse, self._expire)

    def _expire(self) -> None:
        self._rendering = None
