"""Webhooks that fail open, and yet block pods: they hang, and together take longer than a request may."""

from collections import defaultdict
from collections.abc import Sequence

from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import PODS
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.catalog import longest_admission
from kube_vitals.subjects.webhooks.interception import Request, intercepts
from kube_vitals.subjects.webhooks.selectors import KnownLabels, NamespaceIndex
from kube_vitals.subjects.webhooks.workloads import FailedCreate

# The API server gives a create this many seconds in all.
REQUEST_TIMEOUT = 34
# A call that fails at once, as with a missing Service, holds nothing up.
_HANGS_FOR = 1


def with_timeouts(
    assessments: Sequence[WebhookAssessment], failures: Sequence[FailedCreate], namespaces: NamespaceIndex
) -> list[WebhookAssessment]:
    """The same, with the workloads whose requests timed out added to the webhooks that account for it."""
    hanging = {index: each for index, each in enumerate(assessments) if _hangs(each)}
    blocked: dict[int, list[FailedCreate]] = defaultdict(list)
    together: dict[int, set[int]] = defaultdict(set)
    for namespace, timed_out in grouped((one.workload.namespace, one) for one in failures if one.timed_out).items():
        creation = Request("CREATE", PODS, namespace, KnownLabels({}, complete=False))
        in_the_way = [i for i, each in hanging.items() if intercepts(each.verdict.webhook, creation, namespaces)]
        for failure in timed_out:
            guilty = [index for index in in_the_way if (hanging[index].history.working_since or 0) <= failure.last]
            if longest_admission(hanging[index].verdict.webhook for index in guilty) >= REQUEST_TIMEOUT:
                for index in guilty:
                    blocked[index].append(failure)
                    together[index].update(guilty)
    return [
        each._replace(
            blocked=sorted(blocked[index]),
            hangs_with=tuple(hanging[other].verdict.webhook for other in sorted(together[index])),
        )
        if index in blocked
        else each
        for index, each in enumerate(assessments)
    ]


def _hangs(assessment: WebhookAssessment) -> bool:
    """Controllers back off, so the failed calls may all lie before the first reading."""
    calls = assessment.recent if assessment.recent.errors else assessment.lifetime
    slow = calls.errors > 0 and calls.seconds >= _HANGS_FOR * calls.errors
    return slow and not assessment.verdict.webhook.fails_closed
