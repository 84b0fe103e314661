"""What a failing controller explains, and what explains it."""

from collections.abc import Iterator
from typing import Any

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.causes.controller_index import Result, finding_on, owned, verdict_of
from kube_vitals.causes.controller_locks import locks, lost_elections
from kube_vitals.causes.installs import fresh_installs
from kube_vitals.causes.nodes import lost_nodes, missing_network
from kube_vitals.causes.ownership import finalizer_owners
from kube_vitals.engine.detection import Detection, Link, Remark, Survey
from kube_vitals.model import text
from kube_vitals.model.cache import Key
from kube_vitals.model.resources import ObjectRef
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.subjects.controllers.changes import ago
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.findings import verdicts
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import DeadHolder, Verdict
from kube_vitals.subjects.controllers.wording import blocks_itself
from kube_vitals.subjects.types.findings import ApiGroup
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.state import WebhookVerdict
from kube_vitals.subjects.webhooks.workloads import FailedCreate

# How far before the first failed call a restart still fits it. Counters are read only now and then.
_RESTART_FITS_WITHIN = 120


def themselves(survey: Survey) -> Iterator[Result]:
    for detection in survey.detected(Verdict):
        verdict = detection.about
        yield owned(detection, verdict.controller, likely=bool(verdict.stall or verdict.barred))
    dead = {detection.about: detection for detection in survey.detected(DeadHolder)}
    for verdict in survey.once(verdicts) if dead else ():
        for lock in (dead[holder] for holder in verdict.dead_holders if holder in dead):
            yield owned(lock, verdict.controller)
            if verdict.stall or verdict.health.reason == "not_ready":
                yield Link(lock, survey.once(finding_on)[verdict.controller], "it waits for that lock", cascade=True)


def webhooks(survey: Survey) -> Iterator[Result]:
    directory = survey.of(ControllerSignal).directory
    for detection in survey.detected(WebhookAssessment):
        assessment, service = detection.about, detection.about.verdict.webhook.service
        if not service:
            continue
        problems = assessment.verdict.problems.keys()
        # A bad CA or port would break the webhook however well its pods ran.
        by_absence = problems <= {"no_endpoints", "service_missing"}
        yield from _served_by(survey, detection, service, explains=by_absence and detection.reported)
        backers = directory.by_service.get(service, [])
        if detection.reported and not backers and survey.of(ControllerSignal).has_searched(service[0]):
            if "service_missing" in problems and not any(one.namespace == service[0] for one in directory.known):
                yield Remark(detection, f"its controller is gone: no controller is left in {service[0]}")
            elif "no_endpoints" in problems and directory.selectors.get(service):
                yield Remark(detection, "its controller may be gone: its Service selects no workload's pods")
        if assessment.recent.errors and len(backers) == 1 and backers[0] not in survey.once(finding_on):
            began = (detection.since or survey.now) - _RESTART_FITS_WITHIN
            if runs := [run for run in backers[0].runs if run.ended >= began]:
                memory = ", for memory" if runs[-1].reason == "oom_killed" else ""
                times = (
                    f"{text.count(len(runs), 'time')} in that period, last {ago(runs[-1].ended, survey.now)}{memory}"
                )
                yield Remark(detection, f"{backers[0].workload} restarted {times}")
    for expiring in survey.detected(WebhookVerdict):
        backers = directory.by_service.get(expiring.about.webhook.service or ("", ""), [])
        yield from (owned(expiring, backer) for backer in backers if backer.grounds)


def api_groups(survey: Survey) -> Iterator[Result]:
    for detection in survey.detected(ApiGroup):
        if service := survey.of(ControllerSignal).directory.api_services.get(detection.object.name):
            detection.alerted = [subject._replace(namespace=service[0]) for subject in detection.alerted]
            yield from _served_by(survey, detection, service, explains=True)


def refused_pods(survey: Survey) -> Iterator[Result]:
    by_workload = {controller.workload.ref: controller for controller in survey.once(verdict_of)}
    blocked: dict[Controller, Detection[FailedCreate]] = {}
    for failure in survey.detected(FailedCreate):
        if controller := by_workload.get(_workload_of(failure.object)):
            blocked[controller] = failure
            yield owned(failure, controller)
    for controller, effect in survey.once(finding_on).items():
        health = effect.about.health
        if (health.state is not State.NOT_RUNNING and health.reason != "webhook") or blocks_itself(effect.about):
            continue
        if health.reason == "webhook" and (links := list(survey.once(WebhookSuspects).named_in(effect, health.detail))):
            yield from links
        elif controller in blocked and not controller.live_pods():
            yield Link(blocked[controller], effect, "those are its pods")


def informers(survey: Survey) -> Iterator[Result]:
    for detection in survey.detected(InformerRow):
        row = detection.about
        users = survey.of(ControllerSignal).of_user(row.controller)
        failing = [
            found for user in users if (found := survey.once(finding_on).get(user)) and not found.about.health.parked
        ]
        if len(users) == 1 or len(failing) == 1:
            yield owned(detection, users[0] if len(users) == 1 else failing[0].about.controller, likely=len(users) > 1)
        reason = row.state.failure.reason if row.state.failure and not row.state.synced else None
        if len(failing) != 1 or reason not in (Reason.FORBIDDEN, Reason.NOT_FOUND, Reason.CONVERSION):
            continue
        health = failing[0].about.health
        if health.type == row.type and health.state in (State.FORBIDDEN, State.CRASHING):
            yield Link(failing[0], detection, "it is the same refusal, seen from the API server", cascade=True)
        elif health.reason in ("exits", "panic", "probe", "cache_timeout", "not_ready", "no_status"):
            yield Link(
                detection, failing[0], "a controller does no work until all its informers have synced", likely=True
            )


LINKERS = (
    fresh_installs,
    themselves,
    lost_nodes,
    missing_network,
    locks,
    lost_elections,
    webhooks,
    api_groups,
    refused_pods,
    informers,
    finalizer_owners,
)


def _served_by(survey: Survey, effect: Detection[Any], service: Key, *, explains: bool) -> Iterator[Result]:
    directory = survey.of(ControllerSignal).directory
    backers = [one for one in directory.by_service.get(service, ()) if one.grounds]
    yield from (owned(effect, backer) for backer in backers)
    findings = [found for backer in backers if (found := survey.once(finding_on).get(backer))]
    absent = [found for found in findings if found.about.health.down or found.about.health.parked]
    # Pods that merely fail do not take their Service away.
    gone = service not in directory.selectors
    if explains and absent and len(absent) == len(backers) and (not gone or all(one.removed for one in backers)):
        for cause in [found for found in absent if found.about.health.down] or absent:
            yield Link(cause, effect, f"its pods are behind the Service {'/'.join(service)}")
    elif len(backers) == 1:
        verdict = survey.once(verdict_of).get(backers[0])
        state = f", which is {verdict.health.state.replace('_', ' ')}" if verdict else ""
        yield Remark(effect, f"it is served by {backers[0].workload}{state}")


def _workload_of(ref: ObjectRef) -> ObjectRef:
    if ref.resource == "replicasets":
        return ref._replace(resource="deployments", name=ref.name.rpartition("-")[0])
    return ref
