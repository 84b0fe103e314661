"""Why an informer does not sync."""

from collections.abc import Iterator

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.engine.detection import Link, Survey
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.informers.kinds import INFORMER_NOT_SYNCING
from kube_vitals.subjects.types.findings import ApiGroup


def unreadable_types(survey: Survey) -> Iterator[Link]:
    for effect in survey.detected(InformerRow):
        row = effect.about
        if effect.kind is not INFORMER_NOT_SYNCING:
            continue
        reason = row.state.failure.reason if row.state.failure else None
        for webhook in survey.once(WebhookSuspects).converting(row.type):
            # While the API server's cache waits for a conversion, clients are only told to come back later.
            if reason is Reason.CONVERSION or (webhook.reported and reason not in (Reason.FORBIDDEN, Reason.NOT_FOUND)):
                why = "its objects cannot be converted to the version that was asked for"
                yield Link(webhook, effect, why, likely=reason is not Reason.CONVERSION)
        for group in survey.detected(ApiGroup):
            if group.about.group == row.type.group:
                yield Link(group, effect, "its API group is unavailable")


def of_ignored_workloads(survey: Survey) -> Iterator[Link]:
    """An ignored workload's informers are its own, and are reported only as the cause of something else."""
    signal = survey.get(ControllerSignal)
    for detection in survey.detected(InformerRow):
        if signal and detection.about.controller in signal.directory.ignored_users:
            detection.latent = True
    return iter(())


LINKERS = (of_ignored_workloads, unreadable_types)
