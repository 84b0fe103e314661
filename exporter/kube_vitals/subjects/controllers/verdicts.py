"""Each controller's state, with what it owns and what waits for it."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import CONFIG_MAPS, SECRETS, ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.deadlocks import deadlocked
from kube_vitals.subjects.controllers.health import Doubt, Health, State, doubt, judge
from kube_vitals.subjects.controllers.holders import holding_pod
from kube_vitals.subjects.controllers.losses import felt_losses
from kube_vitals.subjects.controllers.nodes import LostNode, stranded
from kube_vitals.subjects.controllers.ownership import may_let_go
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.progress import Waiting
from kube_vitals.subjects.controllers.rights import READ
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.leases.state import LeaseVerdict
from kube_vitals.subjects.leases.state import State as LockState
from kube_vitals.subjects.webhooks.catalog import Webhook

# For ranking types where the API server gives counts but no sizes.
_TYPICAL_BYTES = {SECRETS: 32_768, CONFIG_MAPS: 16_384}
# Loading a type takes up to four times its size. Below this share of the memory limit, that cannot matter.
_SUSPECT_FROM, _UNLIMITED = 0.02, 2**31
# How long a failure is still reported after its pods could last be read.
_LAST_SEEN_FOR = 3600


@dataclass
class Hold:
    """The objects of one type that are in deletion and carry one of a controller's finalizers."""

    type: ResourceType
    finalizer: str
    why: str
    objects: list[Terminating] = field(default_factory=list)


class Stall(NamedTuple):
    type: ResourceType
    waiting: dict[Key, Waiting]
    last_written: float
    why: str


class DeadHolder(NamedTuple):
    """A leader-for-life lock whose owner has ended or is on a lost node, while another pod waits for it."""

    lock: ObjectRef
    pod: PodRecord
    node: LostNode | None = None


@dataclass
class Verdict:
    controller: Controller
    health: Health
    locks: list[LeaseVerdict]
    webhooks: list[Webhook]
    api_services: list[str]
    holds: list[Hold]
    stall: Stall | None = None
    # The stuck objects that it may not update.
    barred: Hold | None = None
    dead_holders: list[DeadHolder] = field(default_factory=list)
    # The pods that hold its locks.
    leaders: frozenset[str] = frozenset()
    doubt: Doubt | None = None


def verdicts_of(signal: ControllerSignal) -> list[Verdict]:
    return _Judge(signal).verdicts()


def _is_unserved(verdict: Verdict) -> bool:
    health = verdict.health
    without_pods = health.state in (State.STARTING, State.NOT_RUNNING) and verdict.controller.unready_since
    return bool(without_pods or (health.state is State.CRASHING and health.run))


class _Judge:
    """One evaluation of all controllers."""

    def __init__(self, signal: ControllerSignal) -> None:
        self._signal = signal
        self._directory = signal.directory
        self._now = signal.clock.now()
        self._stuck_after = signal.settings.stuck_after
        self._locks = {verdict.ref: verdict for verdict in signal.leases.verdicts()} if signal.leases else {}
        self._webhooks: dict[Key | None, list[Webhook]] = defaultdict(list)
        for webhook in signal.webhooks.webhooks() if signal.webhooks else ():
            self._webhooks[webhook.service].append(webhook)
        self._holds = self._gather_holds()
        self._stalls = self._gather_stalls()
        self._useless = ChainMap(*(dict(judge_work()) for judge_work in signal.work_judges))

    def verdicts(self) -> list[Verdict]:
        """A removed controller is listed only while something still waits for it."""
        found = {controller: self._verdict(controller) for controller in self._directory.controllers}
        unserved = {one: verdict.health for one, verdict in found.items() if _is_unserved(verdict)}
        if any(found[one].webhooks for one in unserved):
            for one, health in deadlocked({one: verdict.webhooks for one, verdict in found.items()}, unserved):
                before = found[one].health
                found[one].health, found[one].doubt = health._replace(since=before.since, stale=before.stale), None
        return [
            one for one in found.values() if not one.controller.removed or one.holds or one.webhooks or one.api_services
        ]

    def _verdict(self, controller: Controller) -> Verdict:
        locks = [self._locks[ref] for ref in sorted(controller.locks) if ref in self._locks]
        holders = {lock.lock.record.holder for lock in locks if lock.lock and lock.state is LockState.HELD}
        leaders = frozenset(holding_pod(controller, holder) or holder for holder in holders)
        seen = self._signal.can_see(controller.workload)
        verdict = Verdict(
            controller,
            self._health(controller, leaders, seen=seen),
            locks,
            [webhook for service in sorted(controller.services) for webhook in self._webhooks.get(service, ())],
            sorted(name for name, service in self._directory.api_services.items() if service in controller.services),
            list(self._holds.get(controller, {}).values()),
            leaders=leaders,
        )
        if verdict.health.state is State.OOM_KILLED:
            verdict.health = self._with_load(controller, verdict.health)
        if verdict.health.state is State.RUNNING:
            verdict.health = self._useless.get(controller, verdict.health)
            self._check_work(verdict)
        if seen and controller.live_pods():
            verdict.dead_holders = list(self._dead_holders(controller))
        verdict.doubt = doubt(controller, verdict.health, self._now, self._leaderless_since(locks))
        return verdict

    def _health(self, controller: Controller, leaders: frozenset[str], *, seen: bool) -> Health:
        at = self._now if seen else controller.pods_read_at
        health = judge(controller, at, self._stuck_after, leaders, self._signal.lost_nodes)
        if seen:
            return health
        return health._replace(stale=True) if health.down and self._now - at < _LAST_SEEN_FOR else Health(State.UNKNOWN)

    def _dead_holders(self, controller: Controller) -> Iterator[DeadHolder]:
        for lock, pod in controller.lifelong_locks.items():
            if pod.finished:
                yield DeadHolder(lock, pod)
            elif stranded([pod], self._signal.lost_nodes) and any(other != pod for other in controller.live_pods()):
                yield DeadHolder(lock, pod, self._signal.lost_nodes[pod.node])

    def _leaderless_since(self, locks: list[LeaseVerdict]) -> float | None:
        if any(verdict.state is LockState.HELD for verdict in locks):
            return None
        unheld = [one.lock for one in locks if one.lock and one.state in (LockState.EXPIRED, LockState.RELEASED)]
        return max((self._now - lock.age + lock.record.duration for lock in unheld), default=None)

    def _check_work(self, verdict: Verdict) -> None:
        controller, rights = verdict.controller, verdict.controller.rights
        judged_by_roles = self._directory.roles.complete and bool(rights.grants or controller.lost_rights)
        for hold in verdict.holds if judged_by_roles else ():
            stuck = [found for found in hold.objects if self._now - found.due >= self._stuck_after]
            if barred := [found for found in stuck if not may_let_go(controller, hold.type, found)]:
                verdict.barred = Hold(hold.type, hold.finalizer, hold.why, barred)
                verdict.health = Health(State.FORBIDDEN, "update", min(found.due for found in barred), type=hold.type)
                return
        # One that has just come up has had no time for its backlog.
        ready_since = min((pod.ready_changed for pod in controller.live_pods() if pod.ready), default=self._now)
        stall = self._stalls.get(controller)
        if stall and self._now - ready_since >= self._stuck_after:
            since = min(waiting.since for waiting in stall.waiting.values())
            verdict.stall, verdict.health = stall, Health(State.STALLED, "no_status", since, type=stall.type)
            # Without one of its informers, a controller may do nothing at all.
            hindering = [lost for lost in controller.lost_rights if lost.type == stall.type]
            hindering += [lost for lost in felt_losses(controller) if lost.verb in READ]
            if hindering:
                verdict.health = Health(State.FORBIDDEN, hindering[0].verb, since, type=hindering[0].type)

    def _with_load(self, controller: Controller, health: Health) -> Health:
        if load := self._signal.interrupted_load(controller):
            return health._replace(reason="loading", type=load.type)
        groups = {group for rule in controller.rights.rules() if rule.has_verb("list") for group in rule.groups}
        least = _SUSPECT_FROM * ((health.container and health.container.memory_limit) or _UNLIMITED)
        for type_, _ in takewhile(lambda item: item[1] >= least, self._largest_types):
            if (type_.group in groups or "*" in groups) and controller.rights.allows(("list",), type_, ""):
                return health._replace(reason="suspect", type=type_)
        return health

    @cached_property
    def _largest_types(self) -> list[tuple[ResourceType, float]]:
        informers = self._signal.types
        weights = {type_: count * _TYPICAL_BYTES.get(type_, 2048) for type_, count in informers.objects().items()}
        weights |= {type_: size for type_, size in informers.sizes().items() if size > 0}
        # Nearly nobody loads Events, whatever a wildcard allows.
        loadable = (item for item in weights.items() if item[0].resource != "events")
        return sorted(loadable, key=lambda item: (-item[1], item[0]))

    def _gather_holds(self) -> dict[Controller, dict[tuple[ResourceType, str], Hold]]:
        finalizers = self._signal.deletions
        holds: dict[Controller, dict[tuple[ResourceType, str], Hold]] = defaultdict(dict)
        for type_, objects in finalizers.held_alike() if finalizers and self._directory.controllers else ():
            for finalizer in objects[0].finalizers:
                for owner, part in self._directory.ownership.of_objects(type_, objects, finalizer):
                    hold = holds[owner.controller].setdefault((type_, finalizer), Hold(type_, finalizer, owner.why))
                    hold.objects += part
        return holds

    def _gather_stalls(self) -> dict[Controller, Stall]:
        stalls: dict[Controller, Stall] = {}
        for type_, writes in self._signal.status_writes.items():
            waiting = {
                key: entry
                for key, entry in (writes.unanswered() if writes.waiting else {}).items()
                if entry.confirmed and self._now - entry.since >= self._stuck_after
            }
            if not waiting or not self._signal.is_watched(type_):
                continue
            owner = self._directory.ownership.of_status(type_, writes.manager, min(waiting)[0])
            if owner and not self._wrote_since(owner.controller, min(entry.since for entry in waiting.values())):
                stalls.setdefault(owner.controller, Stall(type_, waiting, writes.last, owner.why))
        return stalls

    def _wrote_since(self, controller: Controller, time: float) -> bool:
        """A controller that still answers its other types is leaving these objects alone by choice."""
        return any(
            (owner := self._directory.ownership.of_status(type_, writes.manager, writes.namespaces[0]))
            and owner.controller is controller
            for type_, writes in self._signal.status_writes.items()
            if writes.last > time
        )
