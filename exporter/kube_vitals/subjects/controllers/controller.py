"""One controller: its workload, its pods, their past runs, and what it has been joined to."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.evictions import Eviction
from kube_vitals.subjects.controllers.known_failures import KnownFailure
from kube_vitals.subjects.controllers.loops import SHORT_RUN, Failing, Replaced, Streak
from kube_vitals.subjects.controllers.pod_events import Hindrance, Sighting
from kube_vitals.subjects.controllers.pods import Container, PodRecord, Run
from kube_vitals.subjects.controllers.rights import Rights
from kube_vitals.subjects.controllers.roles import USER_PREFIX
from kube_vitals.subjects.controllers.workloads import CreateFailure, WorkloadId, WorkloadRecord

# Of a larger workload, such as a DaemonSet, these are a sample.
MAX_PODS = 20
_KEPT_RUNS = 30
_KEPT_LOSSES = 20
_KEPT_EVICTIONS = 500


class Join(NamedTuple):
    """Why something is taken to be a controller's."""

    why: str
    likely: bool = False


class NetworkPlugin(NamedTuple):
    """A DaemonSet that gives nodes their network, and the webhook that refuses its pods."""

    ref: ObjectRef
    webhook: str
    likely: bool


class LostRight(NamedTuple):
    verb: str
    type: ResourceType
    namespace: str
    at: float


class Controller:
    def __init__(self, record: WorkloadRecord) -> None:
        self.record = record
        # None until they have been read, and while they cannot be.
        self.pods: list[PodRecord] | None = None
        # Oldest first. They outlast their pods.
        self.runs: deque[Run] = deque(maxlen=_KEPT_RUNS)
        # By Run.reason, since the exporter started.
        self.restarts: Counter[str] = Counter()
        self.rights = Rights()
        # What makes it a controller: lock, webhook, api_service, rights, annotation. Empty for a mere candidate.
        self.grounds: tuple[str, ...] = ()
        self.locks: dict[ObjectRef, Join] = {}
        # The field managers that wrote those locks.
        self.lock_writers: frozenset[str] = frozenset()
        self.services: set[Key] = set()
        # The same static pod on other nodes.
        self.peers: list[Controller] = []
        # Leader-for-life locks, each with the pod of its own that owns it.
        self.lifelong_locks: dict[ObjectRef, PodRecord] = {}
        # From an Event, for the kinds whose status does not say.
        self.refused_pods: CreateFailure | None = None
        self.lost_rights: list[LostRight] = []
        # (when, the new images)
        self.image_change: tuple[float, tuple[str, ...]] | None = None
        self.removed = False
        # These are Unix times. A removal before the exporter started has none.
        self.removed_at: float | None = None
        self.unready_since: float | None = None
        self.last_had_rights: float | None = None
        self.scaled_down_at: float | None = None
        # The last time that it was seen to stop after working. Its present trouble began no earlier.
        self.worked_until: float | None = None
        # The last time that it was seen with a pod that had long been working.
        self.sound_at: float | None = None
        self.pods_read_at = 0.0
        # By the pod's uid and the container's name.
        self.streaks: dict[tuple[str, str], Streak] = {}
        self.replaced: Replaced | None = None
        # By the pod's uid. They outlast their pods.
        self.evictions: dict[str, Eviction] = {}
        # These two are from Events. By the pod's uid; and the back-off of a pod that went before the exporter started.
        self.hindrances: dict[str, Hindrance] = {}
        self.earlier_backoff: Sighting | None = None
        self.awaited_network: NetworkPlugin | None = None
        self._restart_counts: dict[tuple[str, str], int] = {}

    @property
    def workload(self) -> WorkloadId:
        return self.record.id

    @property
    def account(self) -> Key:
        return self.workload.namespace, self.record.account

    @property
    def user(self) -> str:
        """The name under which the API server knows it; "" for a static pod."""
        return f"{USER_PREFIX}{':'.join(self.account)}" if self.record.account else ""

    @property
    def memory_limit(self) -> int | None:
        """That of the container that was last killed for memory; else its pods' largest, or its template's."""
        killed = next((run.container for run in reversed(self.runs) if run.reason == "oom_killed"), None)
        newest = max(self.live_pods(), key=lambda pod: pod.created, default=None)
        if newest is None:
            return self.record.memory_limit
        if found := next((container for container in newest.containers if container.name == killed), None):
            return found.memory_limit
        limits = [container.memory_limit for container in newest.containers if not container.init]
        return max(filter(None, limits)) if limits and all(limits) else None

    def live_pods(self) -> list[PodRecord]:
        return [pod for pod in self.pods or () if pod.live]

    def containers(self) -> Iterator[tuple[PodRecord, Container]]:
        return ((pod, container) for pod in self.live_pods() for container in pod.containers)

    def failing(self, now: float) -> list[Failing]:
        """The containers that have exited, and were not yet seen to recover. A silent watch shows no recovery."""
        found = (
            Failing(pod, container, streak)
            for pod, container in (self.containers() if self.streaks else ())
            if (streak := self.streaks.get((pod.uid, container.name)))
        )
        return [one for one in found if not one.has_recovered(min(now, self.pods_read_at))]

    def runs_of(self, pod: str, container: str) -> list[Run]:
        return [run for run in self.runs if run.pod == pod and run.container == container]

    def explained(self, run: Run) -> Run:
        """With what its Events and its log have added to the status."""
        return next((known for known in self.runs if _same(known, run)), run)

    def observe(self, record: WorkloadRecord, now: float) -> None:
        if self.record.uid and record.images != self.record.images:
            self.image_change = now, record.images
        if self.record.wanted and not record.wanted:
            self.scaled_down_at = now
        self.record, self.removed, self.removed_at = record, False, None

    def observe_removal(self, now: float | None) -> None:
        self.removed, self.removed_at, self.pods, self.unready_since = True, now, [], None

    def observe_pods(self, pods: Iterable[PodRecord], now: float, counting_since: float) -> None:
        starts = [one.running_since for pod, one in self.containers() if pod.ready and one.running_since]
        failing = self.failing(now)
        if starts and not failing and now - max(starts) > SHORT_RUN:
            self.sound_at = now
        first_read, self.pods, self.pods_read_at = self.pods is None, sorted(pods), now
        self._count_restarts(counting_since)
        self._follow_exits(failing, now)
        self.note_evictions({pod.uid: found for pod in self.pods if (found := Eviction.of(pod))})
        live = self.live_pods()
        if not self.record.wanted or any(pod.ready for pod in live):
            self.unready_since = None
        elif self.unready_since is None:
            # A short run that ends in a crash may never have done any work.
            if starts and (now - max(starts) > SHORT_RUN or not self.runs):
                self.worked_until = now
            recorded = self.record.unavailable_since if first_read else None
            self.unready_since = min(now, max((pod.ready_changed for pod in live), default=recorded or now))

    def explain_run(self, run: Run, failure: KnownFailure | None, *, probed: bool) -> None:
        for index, known in enumerate(self.runs):
            if _same(known, run):
                self.runs[index] = known._replace(failure=failure or known.failure, probed=probed)
                return

    def observe_rights(self, rights: Rights, now: float) -> None:
        before, self.rights = self.rights, rights
        if rights is before or rights == before:
            return
        losses = (LostRight(*lost, now) for lost in before.lost_in(rights))
        lacking = (lost for lost in self.lost_rights if not rights.allows((lost.verb,), lost.type, lost.namespace))
        self.lost_rights = list(islice(chain(losses, lacking), _KEPT_LOSSES))

    def note_evictions(self, evictions: dict[str, Eviction]) -> None:
        if evictions:
            by_age = sorted((self.evictions | evictions).items(), key=lambda item: item[1].at)
            self.evictions = dict(by_age[-_KEPT_EVICTIONS:])

    def _count_restarts(self, counting_since: float) -> None:
        counts = {}
        for pod in self.pods or ():
            for container in pod.containers:
                counts[pod.uid, container.name] = container.restarts
                before = 0 if pod.created >= counting_since else container.restarts
                if (risen := container.restarts - self._restart_counts.get((pod.uid, container.name), before)) > 0:
                    self.restarts[container.last_run.reason if container.last_run else "unknown"] += risen
        self._restart_counts = counts

    def _leaving(self, now: float) -> Iterator[Replaced]:
        """The exporter may have started in the middle of a drain."""
        for pod in self.pods or ():
            for container in pod.containers:
                if pod.due and container.backoff and container.last_run:
                    streak = Streak.first_seen(container.last_run, pod, container)
                    yield Replaced(Failing(pod, container, streak), min(now, pod.due))

    def _follow_exits(self, failing_before: list[Failing], now: float) -> None:
        present = {pod.uid for pod in self.live_pods()}
        if gone := [one for one in failing_before if one.pod.uid not in present]:
            self.replaced = Replaced(max(gone, key=lambda one: one.streak.exits), now)
        elif self.replaced is None:
            self.replaced = next(self._leaving(now), None)
        streaks = {}
        for pod, container in self.containers():
            streak = self.streaks.get((pod.uid, container.name))
            for run in container.failed_runs:
                if streak:
                    streak = streak.after(run, pod, container)
                else:
                    streak = self.replaced.passed_on(run) if self.replaced else None
                    streak = streak or Streak.first_seen(run, pod, container)
                streaks[pod.uid, container.name] = streak = streak.with_backoff(container)
                if not any(_same(known, run) for known in self.runs):
                    self.runs = deque(sorted((*self.runs, run), key=lambda known: known.ended), _KEPT_RUNS)
        self.streaks = streaks


def _same(one: Run, other: Run) -> bool:
    return one[:5] == other[:5]
