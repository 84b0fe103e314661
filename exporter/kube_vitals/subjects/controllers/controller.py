"""One controller: its workload, its pods, their past runs, and what it has been joined to."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.known_failures import KnownFailure
from kube_vitals.subjects.controllers.pods import Container, PodRecord, Run
from kube_vitals.subjects.controllers.rights import Rights
from kube_vitals.subjects.controllers.roles import USER_PREFIX
from kube_vitals.subjects.controllers.workloads import CreateFailure, WorkloadId, WorkloadRecord

# Of a larger workload, such as a DaemonSet, these are a sample.
MAX_PODS = 20
_KEPT_RUNS = 30
_KEPT_LOSSES = 20
# The kubelet's longest pause before a restart.
LONGEST_BACKOFF = 300
# A longer run counts as part of a crash loop only if the runs before it were about as short.
SHORT_RUN = 15 * 60


class Join(NamedTuple):
    """Why something is taken to be a controller's."""

    why: str
    likely: bool = False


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
        # (pod, container) -> when the first of its present series of short runs ended.
        self.first_exits: dict[tuple[str, str], float] = {}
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

    def runs_of(self, pod: str, container: str) -> list[Run]:
        return [run for run in self.runs if run.pod == pod and run.container == container]

    def last_run(self, container: Container) -> Run | None:
        """With what its Events and its log have added to the status."""
        last = container.last_run
        return next((run for run in self.runs if _same(run, last)), last) if last else None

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
        first_read, self.pods = self.pods is None, sorted(pods)
        counts, exits = {}, {}
        for pod in self.pods:
            for container in pod.containers:
                key, run = (pod.name, container.name), container.last_run
                counts[pod.uid, container.name] = container.restarts
                before = 0 if pod.created >= counting_since else container.restarts
                if (risen := container.restarts - self._restart_counts.get((pod.uid, container.name), before)) > 0:
                    self.restarts[run.reason if run else "unknown"] += risen
                if run and not pod.deleting and not (container.init and run.reason == "completed"):
                    exits[key] = self._note_run(run, pod, self.first_exits.get(key))
        self._restart_counts, self.first_exits = counts, exits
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
                self.runs[index] = known._replace(failure=known.failure or failure, probed=probed)
                return

    def observe_rights(self, rights: Rights, now: float) -> None:
        before, self.rights = self.rights, rights
        if rights == before:
            return
        losses = [
            LostRight(verb, type_, grant.namespace, now)
            for grant in before.grants
            if grant not in rights.grants
            for verb in ("list", "watch", "create", "update", "patch")
            for type_ in sorted(Rights((grant,)).named_types(verb))
            if before.allows((verb,), type_, grant.namespace)
        ]
        lacking = [
            lost for lost in (*losses, *self.lost_rights) if not rights.allows((lost.verb,), lost.type, lost.namespace)
        ]
        self.lost_rights = lacking[:_KEPT_LOSSES]

    def _note_run(self, run: Run, pod: PodRecord, first_exit: float | None) -> float:
        """Returns when the series of short runs that `run` belongs to had its first exit."""
        earlier = self.runs_of(run.pod, run.container)
        if any(_same(known, run) for known in earlier):
            return first_exit or run.ended
        self.runs = deque(sorted((*self.runs, run), key=lambda known: known.ended), _KEPT_RUNS)
        if first_exit is None:
            # The status shows only the last run. This is as early as runs of that length can have begun.
            return min(run.ended, max(pod.created, run.ended - run.number * (run.seconds + LONGEST_BACKOFF)))
        recovered = bool(earlier) and run.seconds > 3 * earlier[-1].seconds + LONGEST_BACKOFF
        return run.ended if recovered else first_exit


def _same(one: Run, other: Run) -> bool:
    return one[:5] == other[:5]
