"""Why an informer does not sync."""

from collections.abc import Iterator

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.engine.detection import Link, Survey
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING
from kube_vitals.subjects.types.findings import ApiGroup


def unreadable_types(survey: Survey) -> Iterator[Link]:
    for effect in survey.detected(InformerRow):
        row = effect.about
        if effect.kind is not INFORMER_NOT_SYNCING:
            continue
        if row.state.failure and row.state.failure.reason is Reason.CONVERSION:
            for webhook in survey.once(WebhookSuspects).converting(row.type):
                yield Link(webhook, effect, "its objects cannot be converted to the version that was asked for")
        for group in survey.detected(ApiGroup):
            if group.about.group == row.type.group:
                yield Link(group, effect, "its API group is unavailable")


LINKERS = (unreadable_types,)
