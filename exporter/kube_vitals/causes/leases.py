"""Why a lock is not renewed, or slowly."""

from collections.abc import Iterator

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.engine.detection import Link, Remark, Survey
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
        found = webhooks.delaying(effect, renewal, "its renewals", slowest or record.duration / 3)
        yield from found
        if slowest and not any(isinstance(result, Link) for result in found):
            for server in survey.detected(SlowApiServer):
                yield Link(server, effect, server.about.why, likely=server.about.leaders < 3)


LINKERS = (obstacles_to_renewal,)
