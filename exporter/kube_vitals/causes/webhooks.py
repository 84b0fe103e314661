"""Why a workload cannot create pods."""

from collections.abc import Iterator

from kube_vitals.engine.detection import Link, Survey
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.workloads import FailedCreate


def blocked_workloads(survey: Survey) -> Iterator[Link]:
    workloads = {detection.object: detection for detection in survey.detected(FailedCreate)}
    for webhook in survey.detected(WebhookAssessment):
        for failure in webhook.about.blocked:
            why = f"its FailedCreate Event names webhook {failure.webhook}"
            if failure.timed_out:
                why = f"its requests time out, and {webhook.about.title} is among those that hang in their way"
            yield Link(webhook, workloads[failure.workload], why, likely=failure.timed_out)


LINKERS = (blocked_workloads,)
