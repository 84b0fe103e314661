"""The workloads that a broken admission policy blocks."""

from collections.abc import Iterator

from kube_vitals.engine.detection import Link, Survey
from kube_vitals.subjects.policies.state import BrokenBinding
from kube_vitals.subjects.webhooks.workloads import FailedCreate


def blocked_workloads(survey: Survey) -> Iterator[Link]:
    workloads = {detection.object: detection for detection in survey.detected(FailedCreate)}
    for binding in survey.detected(BrokenBinding):
        for failure in binding.about.blocked:
            named = f"binding {failure.policy.binding}" if failure.policy.binding else f"policy {failure.policy.policy}"
            yield Link(binding, workloads[failure.workload], f"its FailedCreate Event names {named}")


LINKERS = (blocked_workloads,)
