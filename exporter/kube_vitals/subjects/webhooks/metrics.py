"""The series on webhooks."""

from collections import Counter
from collections.abc import Iterator

from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.metrics import Metric, Sample, Section, Source, Unhealthy, marked
from kube_vitals.model.server_metrics import WebhookId
from kube_vitals.subjects.server.state import ApiServers
from kube_vitals.subjects.webhooks import kinds
from kube_vitals.subjects.webhooks.calls import OUTCOMES
from kube_vitals.subjects.webhooks.problems import ca_lifetime
from kube_vitals.subjects.webhooks.selectors import Match
from kube_vitals.subjects.webhooks.state import WebhookSignal

SECTION = Section(
    "Webhooks",
    "`phase` is `mutating`, `validating` or `conversion`. For `conversion`, `webhook` and `configuration` are the "
    "CRD's name. Counters carry no `configuration`, because the API server merges webhooks of one name.",
)

_WEBHOOK = ("webhook", "phase")
_CONFIGURED = (*_WEBHOOK, "configuration")

WEBHOOK_CALLS = Metric("webhook_calls_total", "counter", _WEBHOOK, "Calls that the API servers made to the webhook.")
WEBHOOK_DENIALS = Metric(
    "webhook_denials_total", "counter", _WEBHOOK, "Requests that the webhook denied. These are not errors."
)
WEBHOOK_CALL_ERRORS = Metric(
    "webhook_call_errors_total",
    "counter",
    (*_WEBHOOK, "outcome"),
    "Failed calls. Outcomes: blocked (the request was refused), bypassed (it failed open), "
    "cancelled (the client gave up first).",
)
WEBHOOK_CALL_DURATION = Metric(
    "webhook_call_duration_seconds", "histogram", _WEBHOOK, "Duration of calls, as the API servers timed them."
)
WEBHOOK_TIMEOUT_USED = Metric(
    "webhook_timeout_used_ratio",
    "gauge",
    _WEBHOOK,
    "Mean duration of the successful calls of the last 5 minutes, over timeoutSeconds. Absent if there were none.",
)
WEBHOOK_INFO = Metric(
    "webhook_info",
    "gauge",
    (*_CONFIGURED, "failure_policy", "service_namespace", "service_name"),
    "1 for each configured webhook. The policy is Fail or Ignore; a webhook called by URL has no Service.",
)
WEBHOOK_PROBLEM = Metric(
    "webhook_problem",
    "gauge",
    (*_CONFIGURED, "reason"),
    "1 while the problem holds. Reasons: service_missing, service_headless, service_external_name, port_missing, "
    "no_endpoints, ca_invalid, ca_expired; "
    "with --webhook.probe-tls also unreachable, cert_expired, cert_untrusted, cert_name_mismatch.",
)
WEBHOOK_RISK = Metric(
    "webhook_risk",
    "gauge",
    (*_CONFIGURED, "risk"),
    "1 where an outage would spread. Risks: intercepts_itself, intercepts_kube_system, intercepts_leases.",
)
WEBHOOK_CA_EXPIRY = Metric(
    "webhook_ca_expiry_timestamp_seconds", "gauge", _CONFIGURED, "When the last CA in the webhook's bundle expires."
)
WEBHOOK_CA_LIFETIME = Metric("webhook_ca_lifetime_seconds", "gauge", _CONFIGURED, "How long that CA is valid in all.")
WEBHOOK_BLOCKED_WORKLOADS = Metric(
    "webhook_blocked_workloads",
    "gauge",
    (*_WEBHOOK, "namespace"),
    "Workloads now failing to create pods because the webhook cannot be called.",
)


def sources(vitals: Vitals) -> Iterator[Source]:
    signal, servers = vitals.of(WebhookSignal), vitals.get(ApiServers)
    yield "webhooks", _states(signal, vitals)
    # Counters that were never read must not stand at a reassuring 0.
    if servers and servers.ever_read:
        yield "apiserver_metrics", _calls(signal, vitals)


def _states(signal: WebhookSignal, vitals: Vitals) -> Iterator[Sample]:
    now, within = vitals.clock.now(), kinds.WEBHOOK_CA_EXPIRING.limit(vitals.settings, "within")
    verdicts = signal.verdicts()
    for verdict in verdicts:
        webhook = verdict.webhook
        labels: tuple[str, ...] = (*webhook.id, webhook.configuration)
        info = (*labels, webhook.spec.failure_policy, *(webhook.service or ("", "")))
        yield WEBHOOK_INFO, marked(info, verdict.problems or _has_failed(signal, webhook.id)), 1
        yield from ((WEBHOOK_PROBLEM, Unhealthy((*labels, reason)), 1) for reason in verdict.problems)
        yield from ((WEBHOOK_RISK, (*labels, risk), 1) for risk, match in verdict.risks.items() if match is Match.YES)
        labels = marked(labels, verdict.ca_expiry and verdict.ca_expiry - now < within)
        if verdict.ca_expiry:
            yield WEBHOOK_CA_EXPIRY, labels, verdict.ca_expiry
        if lifetime := ca_lifetime(webhook.spec.client_config.ca_bundle):
            yield WEBHOOK_CA_LIFETIME, labels, lifetime
    for id_, failures in signal.blocked_workloads(verdicts).items():
        by_namespace = Counter(failure.workload.namespace for failure in failures)
        yield from ((WEBHOOK_BLOCKED_WORKLOADS, Unhealthy((*id_, name)), count) for name, count in by_namespace.items())


def _calls(signal: WebhookSignal, vitals: Vitals) -> Iterator[Sample]:
    timeouts_used, slow_share = signal.timeouts_used(), kinds.WEBHOOK_SLOW.limit(vitals.settings, "timeoutShare")
    for id_, history in signal.counted().items():
        counts, failed = history.total.counts, _has_failed(signal, id_)
        slow = timeouts_used.get(id_, 0) > slow_share
        yield WEBHOOK_CALLS, marked(id_, failed or slow), counts["calls"]
        yield WEBHOOK_DENIALS, id_, counts["denials"]
        yield from ((WEBHOOK_CALL_ERRORS, marked((*id_, outcome), failed), counts[outcome]) for outcome in OUTCOMES)
        yield WEBHOOK_CALL_DURATION, marked(id_, failed or slow), history.durations
        if id_ in timeouts_used:
            yield WEBHOOK_TIMEOUT_USED, marked(id_, slow), timeouts_used[id_]


def _has_failed(signal: WebhookSignal, webhook: WebhookId) -> bool:
    history = signal.ledger.histories.get(webhook)
    return history is not None and any(errors for _, errors in history.windows.values())
