"""Each controller's state, with what it owns and what waits for it.

A pod on an unreachable node may still be running, so a leader-for-life lock that it holds is not reported.
"""

from collections import ChainMap, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import Health, State, judge
from kube_vitals.subjects.controllers.holders import holding_pod
from kube_vitals.subjects.controllers.losses import felt_losses
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.progress import Waiting
from kube_vitals.subjects.controllers.rights import READ, UPDATE
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.leases.state import LeaseVerdict
from kube_vitals.subjects.leases.state import State as LockState
from kube_vitals.subjects.webhooks.catalog import Webhook

# For ranking types where the API server gives counts but no sizes.
_TYPICAL_OBJECT_BYTES = 2048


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
    """A leader-for-life lock whose owner has ended, while another pod waits for it."""

    lock: ObjectRef
    pod: PodRecord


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


def verdicts_of(signal: ControllerSignal) -> list[Verdict]:
    return _Judge(signal).verdicts()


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
        found = map(self._verdict, self._directory.controllers)
        return [one for one in found if not one.controller.removed or one.holds or one.webhooks or one.api_services]

    def _verdict(self, controller: Controller) -> Verdict:
        locks = [self._locks[ref] for ref in sorted(controller.locks) if ref in self._locks]
        holders = {lock.lock.record.holder for lock in locks if lock.lock and lock.state is LockState.HELD}
        leaders = frozenset(holding_pod(controller, holder) or holder for holder in holders)
        seen = self._signal.can_see(controller.workload)
        verdict = Verdict(
            controller,
            judge(controller, self._now, self._stuck_after, leaders) if seen else Health(State.UNKNOWN),
            locks,
            [webhook for service in sorted(controller.services) for webhook in self._webhooks.get(service, ())],
            sorted(name for name, service in self._directory.api_services.items() if service in controller.services),
            list(self._holds.get(controller, {}).values()),
        )
        if verdict.health.state is State.OOM_KILLED:
            verdict.health = self._with_load(controller, verdict.health)
        if verdict.health.state is State.RUNNING:
            verdict.health = self._useless.get(controller, verdict.health)
            self._check_work(verdict)
        if seen and controller.live_pods():
            verdict.dead_holders = [DeadHolder(*held) for held in controller.lifelong_locks.items() if held[1].finished]
        return verdict

    def _check_work(self, verdict: Verdict) -> None:
        controller, rights = verdict.controller, verdict.controller.rights
        judged_by_roles = self._directory.roles.complete and bool(rights.grants or controller.lost_rights)
        for hold in verdict.holds if judged_by_roles else ():
            stuck = [found for found in hold.objects if self._now - found.due >= self._stuck_after]
            allowed = {
                space for space in {found.namespace for found in stuck} if rights.allows(UPDATE, hold.type, space)
            }
            if barred := [
                found
                for found in stuck
                if found.namespace not in allowed and not rights.allows(UPDATE, hold.type, found.namespace, found.name)
            ]:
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
        for type_ in self._largest_types:
            if (type_.group in groups or "*" in groups) and controller.rights.allows(("list",), type_, ""):
                return health._replace(reason="suspect", type=type_)
        return health

    @cached_property
    def _largest_types(self) -> list[ResourceType]:
        informers = self._signal.types
        weights = {type_: count * _TYPICAL_OBJECT_BYTES for type_, count in informers.objects().items()}
        weights |= {type_: size for type_, size in informers.sizes().items() if size > 0}
        # Nearly nobody loads Events, whatever a wildcard allows.
        loadable = (type_ for type_, weight in weights.items() if weight > 0 and type_.resource != "events")
        return sorted(loadable, key=lambda type_: (-weights[type_], type_))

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
