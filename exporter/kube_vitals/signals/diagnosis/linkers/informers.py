"""Why an informer does not sync."""

from collections.abc import Iterator

from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.signals import kinds
from kube_vitals.signals.diagnosis.detection import Link, Survey
from kube_vitals.signals.diagnosis.detectors.informers import ApiGroup
from kube_vitals.signals.diagnosis.linkers.admission import WebhookSuspects


def unreadable_types(survey: Survey) -> Iterator[Link]:
    for effect in survey.detected(InformerRow):
        row = effect.about
        if effect.kind is not kinds.INFORMER_NOT_SYNCING:
            continue
        if row.state.failure and row.state.failure.reason is Reason.CONVERSION:
            for webhook in survey.once(WebhookSuspects).converting(row.type):
                yield Link(webhook, effect, "its objects cannot be converted to the version that was asked for")
        for group in survey.detected(ApiGroup):
            if group.about.group == row.type.group:
                yield Link(group, effect, "its API group is unavailable")


LINKERS = (unreadable_types,)
