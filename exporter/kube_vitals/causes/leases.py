"""Why a lock is not renewed, or slowly."""

from collections.abc import Iterator

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.causes.controller_index import verdict_of
from kube_vitals.engine.detection import Link, Remark, Survey
from kube_vitals.model.resources import ObjectRef
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.leases.findings import Locks, SlowApiServer
from kube_vitals.subjects.webhooks.interception import Request
from kube_vitals.subjects.webhooks.selectors import KnownLabels


def obstacles_to_renewal(survey: Survey) -> Iterator[Link | Remark]:
    webhooks = survey.once(WebhookSuspects)
    for effect in survey.detected(Locks):
        (first, *_), slowest = effect.about
        if not effect.reported or not first.lock or first.lock.deleted_at:
            continue
        record = first.lock.record
        renewal = Request("UPDATE", first.ref.type, first.ref.namespace, KnownLabels(dict(record.labels)))
        found = webhooks.delaying(effect, renewal, "its renewals", slowest or record.patience)
        if _holder_is_down_anyway(survey, first.ref):
            found = [one for one in found if isinstance(one, Remark) or one.cause.about.verdict.webhook.fails_closed]
        yield from found
        if slowest and not any(isinstance(result, Link) for result in found):
            for server in survey.detected(SlowApiServer):
                yield Link(server, effect, server.about.why, likely=server.about.leaders < 3)


def _holder_is_down_anyway(survey: Survey, lock: ObjectRef) -> bool:
    """Whether it has stopped for a reason that no lost lock explains."""
    signal = survey.get(ControllerSignal)
    controller = signal.directory.by_lock.get(lock) if signal else None
    if not (controller and (verdict := survey.once(verdict_of).get(controller))):
        return controller is not None
    health = verdict.health
    return health.parked or (
        health.down and health.reason not in ("exits", "panic", "lost_leadership", "probe", "not_ready")
    )


LINKERS = (obstacles_to_renewal,)
