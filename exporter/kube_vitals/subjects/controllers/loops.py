"""Crash loops: a container's failures in a row, and when they are over.

A loop is three exits in a row. A run that clearly outlives those before it ends the row. A restart count also holds
old restarts, so where the row's start was not seen, something else must show that the exits are recent.
The loop is over once the container is Ready and has run 1.5 times as long as its failed runs plus 20 s.
"""

import math
from typing import NamedTuple, Self

from kube_vitals.subjects.controllers.pods import Container, PodRecord, Run

EXITS_TO_REPORT = 3
# The kubelet restarts at once, then after 10 s, and doubles that up to the longest. A long run resets it.
_FIRST_BACKOFF, LONGEST_BACKOFF, _BACKOFF_RESETS_AFTER = 10, 300, 600
# It pauses this long only after many exits in a row.
_TELLING_PAUSE = 100
# A run this brief proves nothing, however brief the others were.
_BRIEF_RUN = 120
# A longer run counts as part of a loop only if the runs before it were about as long.
SHORT_RUN = 15 * 60
_LONGEST_LOOP = 3 * 3600
# How long a pod may take to become Ready when nothing is known to be in its way.
START_GRACE = 300


def outlived_after(usual: float) -> float:
    return 1.5 * usual + 20


class Streak(NamedTuple):
    """A container's exits in a row."""

    # The latest, oldest first.
    runs: tuple[Run, ...]
    since: float
    # Unless `counted`, this includes restarts of any age.
    exits: int
    counted: bool
    # Whether `since` is only reckoned from the number of exits.
    guessed: bool = False
    # Whether it is known to be a loop, whatever the count.
    confirmed: bool = False
    out_of_memory: bool = False

    @classmethod
    def first_seen(cls, run: Run, pod: PodRecord, container: Container, most: int | None = None) -> Self:
        """`most` is how many exits there were since it last worked, if that is known."""
        exits, memory = most or run.number + 1, run.reason == "oom_killed"
        if run.seconds > _LONGEST_LOOP or (run.seconds > SHORT_RUN and not _fills_its_life(run, pod)):
            return cls((run,), run.ended, 1, True, out_of_memory=memory)
        earliest = run.ended - exits * (run.seconds + LONGEST_BACKOFF)
        streak = cls((run,), run.ended, exits, most is not None or exits == 1, out_of_memory=memory)
        # The first two of these stay the same as the loop goes on, so a restarted exporter finds the same start.
        if most is None and pod.created >= earliest:
            return streak._replace(since=min(pod.created, run.ended))
        if exits > 1 and not pod.ready and earliest <= pod.ready_changed < run.started:
            return streak._replace(since=pod.ready_changed)
        if _FIRST_BACKOFF <= container.backoff < LONGEST_BACKOFF:
            exits = min(exits, 2 + round(math.log2(container.backoff / _FIRST_BACKOFF)))
        doubling = [_FIRST_BACKOFF * 2**step for step in range(min(exits - 2, 5))]
        pauses = sum(doubling) + LONGEST_BACKOFF * max(0, exits - 7)
        since = max(pod.created, run.ended - (exits - 1) * run.seconds - pauses)
        return streak._replace(since=min(since, run.ended), guessed=exits > 1)

    @property
    def last(self) -> Run:
        return self.runs[-1]

    @property
    def usual(self) -> float:
        """How long its failed runs last. The first of a row may have worked for weeks."""
        return max(run.seconds for run in self.runs if run.seconds <= max(self.last.seconds, SHORT_RUN))

    def after(self, run: Run, pod: PodRecord, container: Container) -> "Streak":
        if run.ended <= self.last.ended and run.number <= self.last.number:
            return self
        exits = max(1, run.number - self.last.number)
        room = exits * (LONGEST_BACKOFF + 60) + (exits - 1) * min(self.usual, _LONGEST_LOOP)
        if self.fails_alike(run) and run.started - self.last.ended <= room:
            return self.with_run(run, exits)
        return Streak.first_seen(run, pod, container, most=exits)

    def fails_alike(self, run: Run) -> bool:
        longest = SHORT_RUN if self.usual > _LONGEST_LOOP else max(_BRIEF_RUN, outlived_after(self.usual))
        return run.seconds <= min(longest, _LONGEST_LOOP)

    def with_run(self, run: Run, exits: int) -> Self:
        # Some runtimes report a kill for memory now as such, and now as a plain error with 137.
        memory = run.reason == "oom_killed" or (self.out_of_memory and run.exit_code == 137)
        return self._replace(runs=(*self.runs[-2:], run), exits=self.exits + exits, out_of_memory=memory)

    def with_backoff(self, container: Container) -> Self:
        repeated = container.backoff > _FIRST_BACKOFF and self.last.number + 1 >= EXITS_TO_REPORT
        return self._replace(confirmed=True) if repeated and self.last.seconds < _BRIEF_RUN else self


class Failing(NamedTuple):
    """A container that has exited, with the exits that led up to that."""

    pod: PodRecord
    container: Container
    streak: Streak

    def has_recovered(self, now: float) -> bool:
        """Or whether something else than its exits keeps it from running."""
        container, run = self.container, self.streak.last
        if container.obstacle and container.waiting != "RunContainerError":
            return True
        if container.backoff:
            return False
        # "unknown" is a node that went down. So is a pause that is longer than any back-off.
        if run.reason == "unknown" or (container.running_since or now) - run.ended > 2 * LONGEST_BACKOFF:
            return True
        proven_after = max(outlived_after(self.streak.usual), 0 if self.pod.ready else START_GRACE)
        return container.running_since is not None and now - container.running_since >= proven_after

    def is_loop(self, *, leads: bool = False) -> bool:
        pod, container, streak = self
        run = streak.last
        if streak.confirmed or streak.exits < EXITS_TO_REPORT or streak.counted:
            return streak.confirmed or streak.exits >= EXITS_TO_REPORT
        pause = container.running_since - run.ended if container.running_since else container.backoff
        if len(streak.runs) >= EXITS_TO_REPORT or run.seconds < _BRIEF_RUN or pause >= _TELLING_PAUSE:
            return True
        # Every outage of the API server ends every leader. Had it failed this soon before, the kubelet would pause.
        if leads and pod.ready and run.seconds <= _BACKOFF_RESETS_AFTER + 60 and not streak.out_of_memory:
            return False
        return streak.out_of_memory or _fills_its_life(run, pod)


class Replaced(NamedTuple):
    """A failing container whose pod has gone, as in a drain. That mends nothing."""

    failing: Failing
    at: float

    def passed_on(self, run: Run) -> Streak | None:
        streak, looped = self.failing.streak, self.failing.is_loop()
        follows = run.container == streak.last.container and run.started - self.at < SHORT_RUN
        if follows and streak.fails_alike(run) and (looped or streak.counted):
            return streak.with_run(run, run.number + 1)._replace(confirmed=looped)
        return None

    def goes_on(self, successors: list[PodRecord], now: float) -> bool:
        """Until a successor has outlived the failed runs, or is made from another template."""
        before, usual = self.failing.pod, self.failing.streak.usual
        if not self.failing.is_loop() or now - self.at > START_GRACE + usual:
            return False
        return not any(
            pod.revision != before.revision or (pod.ready and now - pod.running_since > usual + 20)
            for pod in successors
        )


def _fills_its_life(run: Run, pod: PodRecord) -> bool:
    """Whether all the pod's runs can have been about as long as this one."""
    return (run.ended - pod.created) / (run.number + 1) < 2 * run.seconds
