"""A controller that was just installed. Its webhooks and APIs are registered before its first pod is Ready."""

from collections.abc import Iterator

from kube_vitals.causes.controller_index import verdict_of
from kube_vitals.engine.detection import Note, Survey
from kube_vitals.model.cache import Key
from kube_vitals.subjects.controllers.loops import START_GRACE
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import Verdict
from kube_vitals.subjects.controllers.workloads import WorkloadId
from kube_vitals.subjects.types.findings import ApiGroup
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment

# A webhook that already fails calls gets less time.
_GRACE_WHILE_CALLED = 60
_FIRST_PODS_WITHIN = 30
# A certificate is issued, mounted and injected in any order.
_ON_THE_WAY_UP = ("starting", "volume", "attachment")
_UNTIL_IT_IS_UP = {"no_endpoints", "ca_invalid"}


def fresh_installs(survey: Survey) -> Iterator[Note]:
    """Turns their findings into notes, so it runs before the linkers that ask whether those are reported."""
    directory, waiting = survey.of(ControllerSignal).directory, set[WorkloadId]()

    def installing(service: Key | None, grace: float) -> bool:
        backers = directory.by_service.get(service, ()) if service else ()
        verdicts = [survey.once(verdict_of).get(one) for one in backers]
        if fresh := bool(verdicts) and all(one and _is_new(one, survey.now - grace) for one in verdicts):
            waiting.update(one.workload for one in backers)
        return fresh

    for found in survey.detected(WebhookAssessment):
        verdict, grace = found.about.verdict, _GRACE_WHILE_CALLED if found.about.recent.errors else START_GRACE
        expected = (
            verdict.problems.keys() <= _UNTIL_IT_IS_UP and survey.now - (verdict.webhook.created or 0) < START_GRACE
        )
        if found.reported and expected and not found.about.blocked and installing(verdict.webhook.service, grace):
            found.latent = True
    for group in survey.detected(ApiGroup):
        group.latent |= installing(directory.api_services.get(group.object.name), START_GRACE)
    for workload in sorted(waiting):
        yield Note(f"{workload} was just installed and is starting, so its webhooks or APIs do not answer yet.")


def _is_new(verdict: Verdict, after: float) -> bool:
    controller = verdict.controller
    installed, pods = controller.record.created, controller.pods or ()
    # A pod that was Ready once has changed that condition since it started.
    first_try = controller.worked_until is None and all(
        pod.live and after < pod.created < installed + _FIRST_PODS_WITHIN and pod.ready_changed <= pod.running_since + 2
        for pod in pods
    )
    return bool(verdict.doubt) and verdict.health.reason in _ON_THE_WAY_UP and installed > after and first_try
