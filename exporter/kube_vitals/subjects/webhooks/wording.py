"""What findings on webhooks say."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

from kube_vitals.engine.commands import Kubectl
from kube_vitals.engine.detection import Survey, Words
from kube_vitals.engine.gaps import listing
from kube_vitals.engine.kind import Kind
from kube_vitals.model import text
from kube_vitals.model.resources import ENDPOINT_SLICES, SERVICES, ObjectRef
from kube_vitals.subjects.webhooks import kinds
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.calls import OUTCOMES, Calls
from kube_vitals.subjects.webhooks.catalog import Webhook, longest_admission
from kube_vitals.subjects.webhooks.changes import CREATED
from kube_vitals.subjects.webhooks.problems import quoted_problem
from kube_vitals.subjects.webhooks.selectors import Match
from kube_vitals.subjects.webhooks.state import WebhookSignal, WebhookVerdict
from kube_vitals.subjects.webhooks.timeouts import REQUEST_TIMEOUT
from kube_vitals.subjects.webhooks.workloads import FailedCreate

_RISKS = {
    "intercepts_itself": "the creation of its own pods, so it cannot come back by itself",
    "intercepts_kube_system": "writes in kube-system",
    "intercepts_leases": "lease renewals, so if it hangs, leaders lose their leases",
}
_TROUBLE = {
    kinds.WEBHOOK_BLOCKING: "blocks requests",
    kinds.WEBHOOK_UNAVAILABLE: "cannot be called",
    kinds.WEBHOOK_BYPASSED: "fails open, so requests pass unchecked",
    kinds.WEBHOOK_ERRORS: "fails some of its calls",
    kinds.WEBHOOK_INVOLVED: "shows no fault of its own now, but is in the way",
}
_LOOK_AT_ITS_PODS = "Check the program that serves it: its log, its certificate, and the API server's route to it."
_ADVICE = {
    "service_missing": "Restore its Service or, if its program was uninstalled, delete its configuration.",
    "no_endpoints": "Get a pod behind its Service Ready.",
    "port_missing": "Make its port and that of its Service agree.",
    "service_headless": "Point it at a Service that has a cluster IP.",
    "service_external_name": "Point it at a Service that has a cluster IP.",
    "ca_invalid": "Put the CA that signed its certificate into its caBundle.",
    "certificate_expired": "Renew its certificate, and have its pods load the new one.",
    "certificate_name": "Issue its certificate for the name SERVICE.NAMESPACE.svc.",
    "timeouts": "Mend the programs that serve these webhooks, or lower their timeoutSeconds.",
    "ca_expired": "Renew its CA and its certificate, and put the new CA into its caBundle.",
}


_CONVERSION_STAKES = (
    "the controller manager cannot load a type that cannot be converted; once it restarts, "
    "garbage collection and quota can freeze in every namespace"
)


def of_webhook(survey: Survey, kind: Kind, assessment: WebhookAssessment) -> Words:
    verdict = assessment.verdict
    if kind is kinds.WEBHOOK_SLOW:
        return _of_slow_webhook(survey, assessment)
    problems = verdict.problems or _problems_in_events(assessment)
    why = f": {next(iter(problems.values()))}" if problems else ""
    if verdict.webhook.id.phase == "conversion" and kind is kinds.WEBHOOK_UNAVAILABLE:
        why += "; garbage collection and quota are at stake"
    evidence = [
        *_problems(survey, verdict),
        *_calls(survey, assessment),
        *_change(survey, assessment),
        *_risks(verdict),
    ]
    if verdict.webhook.id.phase == "conversion" and kind is kinds.WEBHOOK_UNAVAILABLE:
        evidence.append(_CONVERSION_STAKES)
    if problems and not verdict.problems and not assessment.hangs_with:
        newest = max(assessment.blocked, key=lambda failure: failure.last)
        evidence.append(f"the newest Event of a workload that it blocks: {text.quoted(newest.message)}")
    if others := [webhook.id.name for webhook in assessment.hangs_with]:
        evidence.append(f"{listing(others)} may together take {longest_admission(assessment.hangs_with)}s")
    if assessment.blocked:
        names = [str(failure.workload) for failure in assessment.blocked]
        evidence.append(f"it blocks {text.count(len(names), 'workload')}: {listing(names)}")
    advice = "" if kind is kinds.WEBHOOK_INVOLVED else _ADVICE.get(next(iter(problems), ""), _LOOK_AT_ITS_PODS)
    summary = f"{_title(verdict.webhook)} {_TROUBLE[kind]}{why}"
    return Words(summary, _next_step(survey.kubectl, verdict), evidence, advice)


def _problems_in_events(assessment: WebhookAssessment) -> dict[str, str]:
    if assessment.hangs_with:
        limit = f"more than the {REQUEST_TIMEOUT}s that a request may take"
        return {"timeouts": f"it fails open, but it and others hang, and their time-outs add up to {limit}"}
    newest = max(assessment.blocked, key=lambda failure: failure.last, default=None)
    return dict(filter(None, [quoted_problem(newest.message) if newest else None]))


def _of_slow_webhook(survey: Survey, assessment: WebhookAssessment) -> Words:
    webhook, used = assessment.verdict.webhook, assessment.timeout_used or 0
    timeout = webhook.spec.timeout_seconds
    takes = f"a call takes {text.duration(used * timeout)} of its {text.duration(timeout)} time-out"
    summary = f"{_title(webhook)} is slow: its calls come close to its {text.duration(timeout)} time-out"
    evidence = [
        takes,
        f"{text.count(assessment.recent.successes, 'recent call')} succeeded, in that time on average",
        f"past the time-out, requests {'are refused' if webhook.fails_closed else 'pass unchecked'}",
        *_calls(survey, assessment),
        *_risks(assessment.verdict),
    ]
    advice = "Give its pods more CPU or replicas, or narrow its rules and selectors so that it is called less."
    return Words(summary, _next_step(survey.kubectl, assessment.verdict), evidence, advice)


def of_expiring_ca(survey: Survey, webhook: Webhook, expiry: float) -> Words:
    summary = (
        f"{_title(webhook)} has a CA bundle that expires on {datetime.fromtimestamp(expiry, UTC):%Y-%m-%d %H:%M} UTC"
    )
    evidence = [f"that is in {text.duration(expiry - survey.now)}; from then on the API server cannot call it"]
    return Words(summary, survey.kubectl.describe(webhook.ref), evidence, _ADVICE["ca_expired"])


def of_workload(survey: Survey, failure: FailedCreate, known_as: ObjectRef) -> Words:
    return Words(
        f"{known_as} cannot {'get pods scheduled' if failure.scheduling else 'create pods'}",
        survey.kubectl.describe(failure.workload),
        [text.quoted(failure.message)],
    )


def notes(assessment: WebhookAssessment, least_errors: int) -> Iterator[str]:
    """On a webhook that is not failing."""
    title, recent = _title(assessment.verdict.webhook), assessment.recent
    yield from (f"{title}: {line}." for line in _risks(assessment.verdict))
    if recent.errors:
        yield f"{title} failed {recent.errors} of {text.count(recent.counts['calls'], 'recent call')}."
    elif assessment.lifetime.errors >= least_errors:
        yield f"{title} {lifetime_failures(assessment.lifetime)}."


def covers(match: Match) -> str:
    return "intercepts" if match is Match.YES else "may intercept"


def lifetime_failures(lifetime: Calls) -> str:
    return f"failed {lifetime.errors:,} of {text.count(lifetime.counts['calls'], 'call')} since the API server started"


def _title(webhook: Webhook) -> str:
    return f"{webhook.id.phase.capitalize()} webhook {webhook.id.name}"


def _risks(verdict: WebhookVerdict) -> list[str]:
    return [f"it {covers(match)} {_RISKS[risk]}" for risk, match in verdict.risks.items()]


def _problems(survey: Survey, verdict: WebhookVerdict) -> Iterator[str]:
    webhook, namespaces = verdict.webhook, survey.vitals.namespaces
    yield from (f"{reason}: {detail}" for reason, detail in verdict.problems.items())
    if webhook.service and namespaces.synced and ("", webhook.service[0]) not in namespaces.items:
        yield f"the namespace {webhook.service[0]} is gone, but {webhook.configuration} still points into it"
    if not webhook.configuration:
        yield "no configuration in the API has this name: it was just removed, or comes from a manifest file"


def _change(survey: Survey, assessment: WebhookAssessment) -> Iterator[str]:
    signal, webhook, history = survey.of(WebhookSignal), assessment.verdict.webhook, assessment.history
    seen = [failure.first for failure in assessment.blocked]
    if assessment.recent.errors and history.first_error_read:
        seen.append(history.first_error_read)
    if onset := signal.onsets.get((webhook.id, webhook.configuration)):
        seen.append(onset.seen)
    change = (
        signal.changes.just_before(webhook, min(seen), survey.settings.apiserver_metrics_interval or 0)
        if seen
        else None
    )
    # What was failing already at the first look may have begun before the change, unless that created it.
    failed_unseen = assessment.lifetime.errors > history.total.errors and not history.worked_before_failing
    start_known = assessment.blocked or (onset.last_healthy if onset else not failed_unseen)
    if change and (start_known or change.action == CREATED):
        delay, ago = text.duration(math.ceil(max(1, min(seen) - change.time))), text.duration(survey.now - change.time)
        yield f"the failures began within {delay} after {change.manager} {change.action}, {ago} ago"


def _calls(survey: Survey, assessment: WebhookAssessment) -> Iterator[str]:
    recent = assessment.recent
    if recent.errors:
        outcomes = ", ".join(f"{recent.counts[outcome]:,} {outcome}" for outcome in OUTCOMES if recent.counts[outcome])
        calls = text.count(max(recent.counts["calls"], recent.errors), "recent call")
        yield f"{recent.errors:,} of {calls} failed ({outcomes})"
        if assessment.history.has_recovered(survey.now):
            ago = text.duration(survey.now - (assessment.history.last_error_read or 0))
            yield f"its calls work again; the last failure was {ago} ago"
    if assessment.lifetime.errors > recent.errors:
        yield f"it {lifetime_failures(assessment.lifetime)}"
    if recent.counts["denials"]:
        yield f"it denied {text.count(recent.counts['denials'], 'recent request')}; denials are not errors"


def _next_step(kubectl: Kubectl, verdict: WebhookVerdict) -> str:
    webhook = verdict.webhook
    if not webhook.configuration:
        return kubectl.get(webhook.ref)
    if not webhook.service or verdict.problems.keys() & {"service_missing", "ca_invalid", "ca_expired"}:
        return kubectl.describe(webhook.ref)
    namespace, name = webhook.service
    if "no_endpoints" in verdict.problems:
        return kubectl.get(ENDPOINT_SLICES.ref(namespace), "-l", f"kubernetes.io/service-name={name}")
    return kubectl.describe(SERVICES.ref(namespace, name)) if verdict.problems else kubectl.pods(namespace)
