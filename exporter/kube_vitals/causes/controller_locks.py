"""A controller that is down loses its locks, and one that loses its lock goes down. Tell which came first."""

from collections.abc import Iterator
from typing import Any

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.causes.controller_index import Result, finding_on, owned, verdict_of
from kube_vitals.engine.detection import Detection, Link, Remark, Survey, incident_name
from kube_vitals.engine.graph import CLOCK_SLACK
from kube_vitals.model import text
from kube_vitals.model.resources import ObjectRef
from kube_vitals.subjects.controllers.changes import ago
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import Verdict
from kube_vitals.subjects.leases.findings import Locks, SlowApiServer
from kube_vitals.subjects.leases.kinds import LEADER_FLAPPING, LEASE_ABANDONED, LEASE_EXPIRED, LEASE_SLOW
from kube_vitals.subjects.leases.state import LeaseVerdict
from kube_vitals.subjects.webhooks.interception import Request
from kube_vitals.subjects.webhooks.selectors import KnownLabels

_HELD_BUT_TROUBLED = (LEASE_SLOW, LEADER_FLAPPING)
_EXITS_WITHOUT_IT = "a leader exits when it cannot renew its lock in time"


def locks(survey: Survey) -> Iterator[Result]:
    by_lock, slow = survey.of(ControllerSignal).directory.by_lock, {}
    for detection in survey.detected(Locks):
        owners = {by_lock.get(verdict.ref) for verdict in detection.about.verdicts} - {None}
        controller = owners.pop() if len(owners) == 1 else None
        if controller is None:
            continue
        joins = [join for verdict in detection.about.verdicts if (join := controller.locks.get(verdict.ref))]
        join = min(joins, key=lambda one: one.likely)
        yield owned(detection, controller, likely=join.likely)
        if verdict := survey.once(verdict_of).get(controller):
            yield from _lock_and_holder(survey, detection, verdict, join.why, likely=join.likely)
        else:
            yield Remark(detection, f"its controller, {controller.workload}, is gone")
        if detection.kind is LEASE_SLOW:
            slow[controller] = detection
    for detection in survey.detected(Locks):
        holder = by_lock.get(detection.object)
        if detection.kind is LEADER_FLAPPING and holder in slow:
            yield Link(slow[holder], detection, _EXITS_WITHOUT_IT, likely=True)


def lost_elections(survey: Survey) -> Iterator[Link]:
    """What keeps a leader from renewing is the cause of its exits, also while its lock happens to be held."""
    for controller, finding in survey.once(finding_on).items():
        reason = finding.about.health.reason
        for verdict in finding.about.locks[:1] if reason in ("lost_leadership", "exits") else ():
            for link in _foreign_obstacles(survey, finding, verdict, controller):
                # Of a program that says nothing, only the order of events speaks against the webhook.
                if reason != "exits" or (link.cause.began_after or 0) <= (finding.since or 0) + CLOCK_SLACK:
                    yield link._replace(likely=link.likely or reason == "exits")
        for server in survey.detected(SlowApiServer) if reason == "lost_leadership" else ():
            yield Link(server, finding, _EXITS_WITHOUT_IT, likely=True)


def _foreign_obstacles(survey: Survey, effect: Detection[Any], lock: LeaseVerdict, holder: Controller) -> list[Link]:
    """Its own webhook is down because it is."""
    if not lock.lock:
        return []
    record = lock.lock.record
    renewal = Request("UPDATE", lock.ref.type, lock.ref.namespace, KnownLabels(dict(record.labels)))
    found = survey.once(WebhookSuspects).delaying(effect, renewal, "its renewals", record.patience)
    links = (one for one in found if isinstance(one, Link))
    return [link for link in links if link.cause.about.verdict.webhook.service not in holder.services]


def _lock_and_holder(
    survey: Survey, lock: Detection[Locks], verdict: Verdict, why: str, *, likely: bool
) -> Iterator[Result]:
    controller, health = verdict.controller, verdict.health
    finding, troubled = survey.once(finding_on).get(controller), lock.kind in _HELD_BUT_TROUBLED
    if verdict.doubt and lock.object not in survey.once(_hindered) and _successor_waits(survey, lock, verdict):
        lock.latent = True
        return
    said_so, hindered = health.reason == "lost_leadership", survey.once(_hindered)
    lost_it = said_so or (health.reason == "exits" and not hindered.isdisjoint(controller.locks))
    if troubled or lost_it:
        # Slow renewals, lost locks and restarts come and go in turn, and are all one trouble of one workload.
        lock.group = incident_name(controller.workload.ref)
    if finding and lost_it:
        # Its lock runs out after each exit and is taken again, so only the controller can be a steady root.
        if not troubled and lock.kind is not LEASE_ABANDONED:
            yield Link(finding, lock, why, likely, cascade=True)
        if lock.about.slowest:
            yield Remark(
                finding, f"renewals of {lock.object.name} took up to {text.duration(lock.about.slowest)} too long"
            )
    elif finding and health.down and lock.kind not in (LEASE_SLOW, LEASE_ABANDONED):
        yield Link(finding, lock, why, likely, reveals=True)
    elif finding and health.parked:
        # Parking a controller is no fault, unless something besides its own lock waits for it.
        if verdict.webhooks or verdict.api_services or _holds_stuck(survey, verdict) or lock.required:
            yield Link(finding, lock, why, likely)
        else:
            yield Remark(lock, f"its controller, {controller.workload}, is {health.state.replace('_', ' ')}")
    else:
        if not finding and lock.object not in hindered and _successor_waits(survey, lock, verdict):
            lock.latent = True
        yield from (Remark(lock, line) for line in _state_of_holder(survey, lock, verdict))
        if finding and verdict.stall and lock.reported and not troubled:
            if lock.object in hindered:
                yield Link(lock, finding, "only a leader does the work", likely=True)
            else:  # a stall shows only once new work comes, and may be much older
                yield Link(finding, lock, "it has stopped renewing too, as if it hung", likely=True, cascade=True)


def _successor_waits(survey: Survey, lock: Detection[Locks], verdict: Verdict) -> bool:
    """A process that has just started waits a whole lease duration before it takes over, so the lock runs out first."""
    if lock.kind is not LEASE_EXPIRED or lock.required or lock.since is None or lock.latest is None:
        return False
    renewed, ran_out = lock.since, lock.latest
    starts = (container.running_since for pod, container in verdict.controller.containers() if pod.ready)
    # A later start does not count, or every restart would hide a lock that has long had no leader.
    return any(
        start and renewed - CLOCK_SLACK <= start <= ran_out and survey.now - start < 2 * (ran_out - renewed)
        for start in starts
    )


def _state_of_holder(survey: Survey, lock: Detection[Locks], verdict: Verdict) -> Iterator[str]:
    controller, troubled = verdict.controller, lock.kind in _HELD_BUT_TROUBLED
    ready = sum(pod.ready for pod in controller.live_pods())
    if ready and not troubled:
        yield f"it has no leader, although {controller.workload} has {text.count(ready, 'Ready pod')}"
    elif verdict.health.state is State.STARTING:
        yield f"its controller, {controller.workload}, has no Ready pod"
    run = controller.runs[-1] if controller.runs else None
    if run and (troubled or run.ended >= (lock.since or 0) - CLOCK_SLACK):
        restarts = text.count(sum(container.restarts for _, container in controller.containers()), "restart")
        yield f"{controller.workload} has had {restarts}; its last run ended {ago(run.ended, survey.now)}: {run.ending}"


def _hindered(survey: Survey) -> set[ObjectRef]:
    """The locks whose renewals were slow, or run into a webhook that is down."""
    hindered: set[ObjectRef] = set()
    by_lock = survey.of(ControllerSignal).directory.by_lock
    for lock in survey.detected(Locks):
        first = lock.about.verdicts[0]
        if not (lock.reported and first.lock and first.ref in by_lock):
            continue
        foreign = _foreign_obstacles(survey, lock, first, by_lock[first.ref])
        if lock.about.slowest or lock.kind is LEASE_SLOW or foreign:
            hindered.update(verdict.ref for verdict in lock.about.verdicts)
    return hindered


def _holds_stuck(survey: Survey, verdict: Verdict) -> bool:
    horizon = survey.now - survey.settings.stuck_after
    return any(found.due <= horizon for hold in verdict.holds for found in hold.objects)
