"""The series on admission policies."""

from collections import Counter
from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import Metric, Sample, Section, Source, Unhealthy
from kube_vitals.subjects.policies.state import PolicySignal

SECTION = Section("Admission policies", "`phase` is `validating` or `mutating`. A binding that works has no series.")

_BINDING = ("binding", "phase", "policy")

POLICY_PROBLEM = Metric(
    "policy_problem",
    "gauge",
    (*_BINDING, "reason"),
    "1 while the binding cannot be evaluated. "
    "Reasons: policy_missing, param_type_missing, param_missing, misconfigured, rule_errors.",
)
POLICY_BLOCKED_WORKLOADS = Metric(
    "policy_blocked_workloads",
    "gauge",
    (*_BINDING, "namespace"),
    "Workloads now failing to create pods because the binding cannot be evaluated. Ordinary denials do not count.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    signal = vitals.of(PolicySignal)
    yield "webhooks", samples(signal)


def samples(signal: PolicySignal) -> Iterator[Sample]:
    for bound, problem, blocked, _ in signal.broken():
        labels = (bound.binding.name, bound.phase, bound.binding.policy)
        yield POLICY_PROBLEM, Unhealthy((*labels, problem.reason)), 1
        for namespace, count in Counter(failure.workload.namespace for failure in blocked).items():
            yield POLICY_BLOCKED_WORKLOADS, Unhealthy((*labels, namespace)), count
