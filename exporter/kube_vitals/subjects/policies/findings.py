"""Findings on admission policies that cannot be evaluated, and on the workloads that they block."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.engine.detection import Detection, Survey, Words, incident_name
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.subjects.policies import kinds
from kube_vitals.subjects.policies.state import BrokenBinding, PolicySignal
from kube_vitals.subjects.webhooks.findings import blocked_workload
from kube_vitals.subjects.webhooks.workloads import FailedCreate

# These are mended in the policy, for all its bindings at once.
_FAULTS_OF_THE_POLICY = ("policy_missing", "param_type_missing", "rule_errors")
_ADVICE = {
    "policy_missing": "Create the policy, or correct or delete the binding.",
    "param_type_missing": "Install the CRD of the parameter type, or correct the policy's paramKind.",
    "param_missing": "Create the parameter, or correct the binding's paramRef.",
    "misconfigured": "Correct the binding's paramRef.",
    "rule_errors": "Correct the expression. A field that can be absent needs has() or the ? operator.",
}
_CHANGE_IS_RECENT = 3600


def _broken(survey: Survey) -> list[BrokenBinding]:
    signal = survey.of(PolicySignal)
    return list(signal.broken())


def broken_bindings(survey: Survey) -> Iterator[Detection[BrokenBinding]]:
    for broken in survey.once(_broken):
        bound = broken.bound
        yield Detection(
            kinds.POLICY_BROKEN,
            bound.ref,
            broken,
            partial(_words, survey, broken),
            min((failure.first for failure in broken.blocked), default=None),
            earliest=bound.binding.created,
            group=incident_name(bound.policy_ref) if broken.problem.reason in _FAULTS_OF_THE_POLICY else "",
            alerted=[AlertSubject(binding=bound.binding.name, phase=bound.phase)],
        )


def blocked_workloads(survey: Survey) -> Iterator[Detection[FailedCreate]]:
    for failure in {failure for broken in survey.once(_broken) for failure in broken.blocked}:
        yield blocked_workload(survey, failure)


DETECTORS = (broken_bindings, blocked_workloads)


def _words(survey: Survey, broken: BrokenBinding) -> Words:
    bound, problem, blocked, observed = broken
    if bound.policy is None:
        effect = "the API server passes over such a binding, so nothing is enforced"
    elif bound.policy.fails_closed:
        requests = "such requests" if problem.reason == "rule_errors" else "the requests that it matches"
        effect = f"its failurePolicy is Fail, so {requests} are refused"
    else:
        effect = "its failurePolicy is Ignore, so requests pass unchecked"
    evidence = [f"{problem.reason}: it binds {bound.policy_ref}", *filter(None, [observed]), effect]
    if blocked:
        names = [str(failure.workload) for failure in blocked]
        evidence.append(f"it blocks {text.count(len(names), 'workload')}: {listing(names)}")
    if (edit := bound.edit) and survey.now - edit.time < _CHANGE_IS_RECENT:
        which = "binding" if edit == bound.binding.edit else "policy"
        evidence.append(f"{edit.manager} last changed the {which} {text.duration(max(0, survey.now - edit.time))} ago")
    at_fault = bound.policy_ref if bound.policy and problem.reason in _FAULTS_OF_THE_POLICY else bound.ref
    summary = f"{bound.phase.capitalize()} policy binding {bound.binding.name} cannot be evaluated: {problem.detail}"
    return Words(summary, survey.kubectl.get(at_fault, "-o", "yaml"), evidence, _ADVICE[problem.reason])
