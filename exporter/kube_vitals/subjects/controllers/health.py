"""Whether a controller runs, from the status of its workload and its pods. One look is enough; history only adds.

One crashing pod beside a working one is a note, unless it holds the locks. A DaemonSet's pods do not stand in for each
other, so it fails once a tenth of them do. Trouble ends only when a read of the pods shows that it has.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import MAX_PODS, Controller
from kube_vitals.subjects.controllers.evictions import Eviction, eviction_loop
from kube_vitals.subjects.controllers.known_failures import KnownFailure
from kube_vitals.subjects.controllers.loops import LONGEST_BACKOFF, SHORT_RUN, START_GRACE, Failing
from kube_vitals.subjects.controllers.nodes import LostNode, LostNodes, still_missed, stranded
from kube_vitals.subjects.controllers.pods import Container, PodRecord, Run
from kube_vitals.subjects.webhooks.catalog import Webhook

# How long a pod may take to become Ready when something is known to be in its way.
_OBSTACLE_GRACE = 120
# Of a DaemonSet's pods. One is a bad node.
FAILING_SHARE, _FEWEST_FAILING = 0.1, 2
# A pod that has run for less may still go the way of the one that it replaced.
_UNPROVEN_FOR = 120
# The obstacles that go when a lost node comes back.
_MENDED_BY_THE_NODE = ("unschedulable", "attachment", "not_ready", "no_pods")


class State(StrEnum):
    RUNNING = "running"
    STARTING = "starting"
    UNKNOWN = "unknown"
    # It runs, and does no good. Later subjects judge these.
    FAILING = "failing"
    FIGHTING = "fighting"
    LOOPING = "looping"
    THROTTLED = "throttled"
    # Each of the rest is also a finding, with `controller_` before its name.
    OOM_KILLED = "oom_killed"
    CRASHING = "crashing"
    NOT_RUNNING = "not_running"
    FORBIDDEN = "forbidden"
    STALLED = "stalled"
    SCALED_TO_ZERO = "scaled_to_zero"
    REMOVED = "removed"


class Deadlock(NamedTuple):
    """A webhook that is down blocks what it needs in order to come back."""

    webhook: Webhook
    # Completes "webhook NAME blocks ...".
    blocked: str
    likely: bool = False


class Health(NamedTuple):
    state: State
    # One of a fixed set of words, listed in docs/signals.md.
    reason: str = ""
    since: float | None = None
    # The pod that shows the fault best, its container, and that container's last run.
    pod: PodRecord | None = None
    container: Container | None = None
    run: Run | None = None
    # The type that is forbidden, missing, loaded or left waiting.
    type: ResourceType | None = None
    failure: KnownFailure | None = None
    # The kubelet's, the scheduler's or the API server's own words.
    detail: str = ""
    node: LostNode | None = None
    deadlock: Deadlock | None = None
    evictions: Sequence[Eviction] = ()
    # Whether its pods cannot be read now, so that this is how it was last seen.
    stale: bool = False

    @property
    def down(self) -> bool:
        """Whether it wants to run and cannot."""
        return self.run is not None or self.state in (State.NOT_RUNNING, State.CRASHING)

    @property
    def parked(self) -> bool:
        return self.state in (State.SCALED_TO_ZERO, State.REMOVED)


def judge(controller: Controller, now: float, stuck_after: float, leaders: frozenset[str], lost: LostNodes) -> Health:
    """`leaders` names the pods that hold its locks."""
    record, live = controller.record, controller.live_pods()
    if controller.removed:
        return Health(State.REMOVED, since=controller.removed_at)
    if controller.pods is None:
        return Health(State.UNKNOWN)
    if not record.wanted:
        return Health(State.SCALED_TO_ZERO, since=controller.scaled_down_at)
    if any(_sound_pods(peer, looping(peer, now), lost) for peer in controller.peers):
        return Health(State.RUNNING)
    loops, seen_at = looping(controller, now, leaders), min(now, controller.pods_read_at)
    # A standby that does not take over is no help to a leader that keeps its lock through every crash.
    leader_loops = bool(leaders) and leaders <= {loop.pod.name for loop in loops}
    ready_beyond_sample = record.wanted > MAX_PODS and record.ready > sum(pod.ready for pod in controller.pods)
    served = ready_beyond_sample or _sound_pods(controller, loops, lost)
    if loops and (leader_loops or not served or _many_agents(controller, [loop.pod for loop in loops])):
        worst = max(loops, key=lambda loop: (loop.container.restarts, loop.pod.name))
        return _crash(controller, worst)._replace(since=min(loop.streak.since for loop in loops))
    if controller.replaced and not ready_beyond_sample and controller.replaced.goes_on(live, seen_at):
        return _crash(controller, controller.replaced.failing)
    if row := eviction_loop(controller.evictions.values(), live, record.wanted, seen_at):
        return Health(State.CRASHING, "evicted", row[0].at, detail=row[-1].message, evictions=row)
    grace = min(stuck_after, _OBSTACLE_GRACE)
    if not served:
        return _without_pods(controller, now, grace, lost)
    waiting = [pod for pod in live if now - pod.ready_changed >= grace and any(one.obstacle for one in pod.containers)]
    if _many_agents(controller, waiting):
        return obstacle(controller, waiting)._replace(since=min(pod.ready_changed for pod in waiting))
    return Health(State.RUNNING)


def looping(controller: Controller, now: float, leaders: frozenset[str] = frozenset()) -> list[Failing]:
    return [one for one in controller.failing(now) if one.is_loop(leads=one.pod.name in leaders)]


def obstacle(controller: Controller, among: Sequence[PodRecord] | None = None) -> Health:
    """Why it has no Ready pod, as far as its pods and its workload say."""
    pods = sorted(controller.live_pods() if among is None else among, key=lambda pod: -pod.created)
    health = Health(State.NOT_RUNNING)
    for pod in pods:
        if pod.unschedulable:
            reason = "webhook" if 'webhook "' in pod.unschedulable else "unschedulable"
            return health._replace(reason=reason, pod=pod, detail=pod.unschedulable)
        for container in pod.containers:
            if container.obstacle:
                detail = f"{container.waiting}: {container.waiting_detail}".removesuffix(": ")
                return health._replace(reason=container.obstacle, pod=pod, container=container, detail=detail)
        if pod.awaits_kubelet and (hindrance := controller.hindrances.get(pod.uid)):
            return health._replace(reason=hindrance.reason, pod=pod, detail=hindrance.message)
    refusal = controller.record.create_failure or controller.refused_pods
    if refusal and len(pods) < controller.record.wanted:
        message = refusal.message
        reason = "webhook" if 'webhook "' in message else "quota" if "quota" in message else "refused"
        return health._replace(reason=reason, detail=message)
    if pods:
        return health._replace(reason="not_ready", pod=pods[0])
    failed = max((pod for pod in controller.pods or () if pod.finished), key=lambda pod: pod.created, default=None)
    return health._replace(reason="no_pods", pod=failed, detail=failed.reason if failed else "")


class Doubt(NamedTuple):
    """What may be wrong with a controller that has not yet failed for long enough to be reported by itself."""

    health: Health
    # Whether something shows that the trouble is older than its pods.
    inherited: bool


def doubt(controller: Controller, health: Health, now: float, leaderless_since: float | None) -> Doubt | None:
    """This keeps an incident together when a drain takes the failing pod, and the exporter's memory with it."""
    live, failing = controller.live_pods(), controller.failing(now)
    unproven = bool(live) and all(now - pod.created < (SHORT_RUN if failing else _UNPROVEN_FOR) for pod in live)
    if health.state is not State.STARTING and not (health.state is State.RUNNING and unproven):
        return None
    created, backoff = min((pod.created for pod in live), default=now), controller.earlier_backoff
    if backoff and not -60 < created - backoff.last < 2 * LONGEST_BACKOFF:
        backoff = None
    unavailable = controller.record.unavailable_since if controller.record.wanted == 1 else None
    if unavailable and unavailable <= controller.record.created + 5 and now - controller.record.created < START_GRACE:
        unavailable = None  # it has only just been installed
    earlier = [
        time for time in (backoff and backoff.first, leaderless_since, unavailable) if time and time < created - 5
    ]
    since = min(earlier, default=health.since or created)
    if failing and (health.state is State.STARTING or earlier or controller.record.created < created - 5):
        found = _crash(controller, max(failing, key=lambda one: one.streak.last.ended))
        return Doubt(found._replace(since=min(since, found.since or since)), bool(earlier) or unproven)
    if backoff:
        return Doubt(Health(State.CRASHING, "exits", min(since, backoff.first)), True)
    if health.state is State.STARTING or (leaderless_since and leaderless_since in earlier):
        found = obstacle(controller)
        reason = "starting" if found.reason in ("not_ready", "no_pods") else found.reason
        return Doubt(found._replace(reason=reason, since=since), bool(earlier))
    return None


def _sound_pods(controller: Controller, loops: list[Failing], lost: LostNodes) -> bool:
    live = controller.live_pods()
    unsound = {pod.uid for pod in (*(loop.pod for loop in loops), *stranded(live, lost))}
    return any(pod.ready and pod.uid not in unsound for pod in live)


def _many_agents(controller: Controller, failing: list[PodRecord]) -> bool:
    record, live, count = controller.record, controller.live_pods(), len({pod.uid for pod in failing})
    if record.id.kind != "DaemonSet" or count < _FEWEST_FAILING:
        return False
    if record.wanted <= MAX_PODS:
        return count >= FAILING_SHARE * record.wanted
    # Its pods are a sample in which the unready come first. A rollout also makes many unready, but not for this reason.
    share = max(record.wanted - record.ready, count) / record.wanted
    explains = count / max(count, sum(not pod.ready for pod in live))
    # Its status counts a pod as ready between two crashes.
    return share * explains >= FAILING_SHARE or sum(pod.ready for pod in failing) >= MAX_PODS / 2


def _without_pods(controller: Controller, now: float, obstacle_grace: float, lost: LostNodes) -> Health:
    found, live = obstacle(controller), controller.live_pods()
    since = controller.unready_since or now
    left_behind = stranded(controller.pods or [], lost)
    others = [pod for pod in live if pod not in left_behind]
    slow_successor = found.reason == "not_ready" and any(now - pod.created > START_GRACE for pod in others)
    for pod in sorted(left_behind, key=lambda pod: pod.deleting) if found.reason in _MENDED_BY_THE_NODE else ():
        if still_missed(pod, others) and not (pod.deleting and slow_successor):
            node, detail = lost[pod.node], found.detail if found.pod in others else ""
            return Health(State.NOT_RUNNING, "node_lost", node.since or since, pod, detail=detail, node=node)
    if controller.refused_pods and not controller.pods:
        since = min(since, controller.refused_pods.since)
    if (replaced := controller.replaced) and replaced.failing.is_loop() and since <= replaced.at + START_GRACE:
        since = min(since, replaced.failing.streak.since)
    grace = START_GRACE if found.reason in ("not_ready", "no_pods") else obstacle_grace
    waited = now - (controller.unready_since or now if controller.pods else since)
    return found._replace(since=since) if waited >= grace else Health(State.STARTING, since=since)


def _crash(controller: Controller, failing: Failing) -> Health:
    pod, container, streak = failing
    latest = [controller.explained(run) for run in streak.runs]
    run = latest[-1]
    # A run's Events and log are read a moment after its status, and the verdict must not change in between.
    alike = [known for known in latest[-2:] if (known.reason, known.exit_code) == (run.reason, run.exit_code)]
    failure = next((known.failure for known in reversed(alike) if known.failure), None)
    probed = any(known.probed for known in alike)
    health = Health(State.CRASHING, "", streak.since, pod, container, run)
    if (streak.out_of_memory and not probed) or sum(known.reason == "oom_killed" for known in latest) >= 2:
        return health._replace(state=State.OOM_KILLED, reason="memory")
    if run.start_error:
        return health._replace(reason="start_error", detail=run.start_error)
    if failure and failure.reason == "forbidden":
        return health._replace(state=State.FORBIDDEN, reason=failure.verb, type=failure.type, failure=failure)
    # A program that is told to stop says that its cache timed out, or that it lost its lock. The probe is the reason.
    if probed and not (failure and failure.type):
        return health._replace(reason="probe", failure=failure)
    if failure:
        detail = f'failed calling webhook "{failure.webhook}"' if failure.webhook else ""
        return health._replace(reason=failure.reason, type=failure.type, failure=failure, detail=detail)
    return health._replace(reason="exits")
