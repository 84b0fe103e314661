"""A controller's recent runs, informer loads and lock renewals, laid out on one time axis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model import text
from kube_vitals.outputs.wording import clock_time
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.verdicts import Verdict
from kube_vitals.subjects.leases.kinds import LEASE_SLOW
from kube_vitals.subjects.leases.state import LeaseVerdict
from kube_vitals.subjects.loads.attempts import Outcome
from kube_vitals.subjects.loads.state import LoadSignal

SPANS = (60, 300, 900, 3600, 6 * 3600, 86400)
_LANES_OF_A_KIND = 4
# The picture opens wide enough for this many of the latest failures.
_FAILURES_IN_VIEW = 4
_USUAL_SPAN = 300
_THINNEST_PERCENT = 0.35
_LOADS = {
    None: ("info", "loading"),
    Outcome.SYNCED: ("good", "synced"),
    Outcome.DIED: ("critical", "its process died"),
    Outcome.TIMED_OUT: ("critical", "timed out"),
    Outcome.CUT: ("warning", "cut short"),
}


class Mark(NamedTuple):
    """Unix times. A moment begins and ends at once."""

    began: float
    ended: float
    tone: str
    words: str
    # As a share of the lane's.
    height: float = 1


class Lane(NamedTuple):
    title: str
    marks: Sequence[Mark]


class Bar(NamedTuple):
    """In percent of the lane."""

    x: float
    width: float
    height: int
    tone: str
    words: str


def lanes(vitals: Vitals, verdict: Verdict) -> list[Lane]:
    now, controller = vitals.clock.now(), verdict.controller
    share = LEASE_SLOW.limit(vitals.settings, "durationShare")
    locks = [_renewals(lock, share) for lock in verdict.locks[:_LANES_OF_A_KIND]]
    return [*_runs(controller, now), *_loads(vitals, controller), *locks]


def _runs(controller: Controller, now: float) -> list[Lane]:
    by_pod: dict[str, list[Mark]] = defaultdict(list)
    for pod, container in controller.containers():
        if since := container.running_since:
            state = "Ready" if pod.ready else "not Ready"
            words = f"{container.name}: running for {text.duration(max(0, now - since))}, {state}"
            by_pod[pod.name].append(Mark(since, now, "good" if pod.ready else "info", words, 0.6))
    for run in controller.runs:
        words = f"{run.container}: {run.ending} after {text.duration(run.seconds)}"
        by_pod[run.pod] += [
            Mark(run.started, run.ended, "muted", words, 0.6),
            Mark(run.ended, run.ended, "critical", words),
        ]
    return _most_troubled([Lane(f"Runs of {pod}", marks) for pod, marks in by_pod.items()])


def _loads(vitals: Vitals, controller: Controller) -> list[Lane]:
    inflight = vitals.get(LoadSignal)
    by_type: dict[str, list[Mark]] = defaultdict(list)
    for attempt in inflight.attempts_of(controller.user) if inflight else ():
        # Several workloads may share the account.
        if not attempt.lives or any(life.workload == controller.workload for life in attempt.lives):
            tone, outcome = _LOADS[attempt.outcome]
            words = f"{outcome}, {text.duration(attempt.seconds)}"
            by_type[str(attempt.request.collection.type)].append(
                Mark(attempt.began, attempt.began + attempt.seconds, tone, words, 0.6)
            )
    return _most_troubled([Lane(f"Loads of {type_}", marks) for type_, marks in by_type.items()])


def _renewals(verdict: LeaseVerdict, slow_share: float) -> Lane:
    marks, lock = [], verdict.lock
    if lock:
        slow = slow_share * lock.record.duration or 1
        for at, latency in lock.recent_latencies():
            tone, height = "warning" if latency > slow else "good", min(1, 0.25 + latency / slow / 3)
            marks.append(Mark(at, at, tone, f"renewed in {text.duration(latency)}", height))
        marks += [Mark(at, at, "critical", "its holder restarted") for at in lock.restarts]
    return Lane(f"Renewals of {verdict.ref.namespace}/{verdict.ref.name} ({verdict.state})", marks)


def _most_troubled(found: Sequence[Lane]) -> list[Lane]:
    def rank(lane: Lane) -> tuple[float, float]:
        return max(_failures([lane]), default=0), max(mark.ended for mark in lane.marks)

    return sorted(found, key=rank, reverse=True)[:_LANES_OF_A_KIND]


def _failures(found: Sequence[Lane]) -> Iterator[float]:
    return (mark.began for lane in found for mark in lane.marks if mark.tone == "critical")


class Picture:
    spans = SPANS

    def __init__(self, found: Sequence[Lane], now: float, span: int) -> None:
        latest = sorted(at for at in _failures(found) if now - at < SPANS[-1])[-_FAILURES_IN_VIEW:]
        wanted = span or (now - latest[0] if latest else _USUAL_SPAN)
        self.span = next((each for each in SPANS if each >= wanted), SPANS[-1])
        self._start, self._now = now - self.span, now
        self.lanes = [(lane.title, self._bars(lane)) for lane in found]

    def _bars(self, lane: Lane) -> list[Bar]:
        bars = []
        for mark in sorted(lane.marks, key=lambda mark: mark.ended):
            if mark.ended >= self._start:
                left = min(self._percent(mark.began), 100 - _THINNEST_PERCENT)
                width = max(_THINNEST_PERCENT, self._percent(mark.ended) - left)
                words = f"{clock_time(mark.began)}: {mark.words}"
                bars.append(Bar(round(left, 2), round(width, 2), round(100 * mark.height), mark.tone, words))
        return bars

    def _percent(self, moment: float) -> float:
        return 100 * (min(max(moment, self._start), self._now) - self._start) / self.span
