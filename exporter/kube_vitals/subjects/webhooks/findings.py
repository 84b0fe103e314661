"""Findings on webhooks, and on the workloads that they block."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.engine.detection import Detection, Note, Survey, incident_name
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.engine.kind import Kind
from kube_vitals.model.resources import SERVICES
from kube_vitals.subjects.server.state import ApiServers
from kube_vitals.subjects.webhooks import kinds, wording
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.calls import RECENT, Calls, by_webhook
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.objects import WebhookSpec
from kube_vitals.subjects.webhooks.problems import ca_lifetime
from kube_vitals.subjects.webhooks.selectors import NamespaceIndex
from kube_vitals.subjects.webhooks.state import WebhookSignal, WebhookVerdict
from kube_vitals.subjects.webhooks.timeouts import with_timeouts
from kube_vitals.subjects.webhooks.workloads import FailedCreate

# Fewer errors than this are a blip.
_ERRORS_TO_REPORT = 3
# With no visible problem. Shorter than its alert's wait, so that one burst of failures pages nobody.
_BLOCKS_AFTER_A_FAILURE = 100
# Seconds: how long one burst of errors lasts, and how far it may lie from the moment when new pods took over.
_BURST, _ROLLOUT = 5, 30


def _verdicts(survey: Survey) -> list[WebhookVerdict]:
    return survey.of(WebhookSignal).verdicts()


def _assessments(survey: Survey) -> list[WebhookAssessment]:
    signal, servers, verdicts = survey.of(WebhookSignal), survey.get(ApiServers), survey.once(_verdicts)
    blocked = signal.blocked_workloads(verdicts)
    lifetime = by_webhook(servers.processes() if servers else ())
    configured = {verdict.webhook.id for verdict in verdicts}
    unconfigured = [
        WebhookVerdict(Webhook(id_, "", WebhookSpec()), {}, {}, None)
        for id_ in signal.counted()
        if id_ not in configured
        if id_ in blocked or not signal.unconfigured.was_removed(id_.name, signal.ledger.of(id_), _interval(survey))
    ]
    # The API server counts by webhook name. Where one of several namesakes has a problem, the errors are that one's.
    broken = {verdict.webhook.id for verdict in verdicts if verdict.problems}
    assessments, timeouts_used = [], signal.timeouts_used()
    for verdict in (*verdicts, *unconfigured):
        id_ = verdict.webhook.id
        if verdict.problems or id_ not in broken:
            workloads = sorted(blocked.pop(id_, [])) if verdict.webhook.fails_closed else []
            history = signal.ledger.of(id_)
            assessments.append(
                WebhookAssessment(
                    verdict,
                    history,
                    history.recent(survey.now),
                    lifetime.get(id_, Calls()),
                    workloads,
                    timeouts_used.get(id_),
                )
            )
    return with_timeouts(assessments, signal.workloads.blocked(), NamespaceIndex(signal.namespaces))


def _interval(survey: Survey) -> float:
    return survey.settings.apiserver_metrics_interval or 0


def failing_webhooks(survey: Survey) -> Iterator[Detection[WebhookAssessment] | Note]:
    for assessment in survey.once(_assessments):
        webhook, kind = assessment.verdict.webhook, _kind(survey, assessment)
        detection = Detection(
            kind,
            webhook.ref,
            assessment,
            partial(wording.of_webhook, survey, kind, assessment),
            qualifier=webhook.id.name,
            group=_backend_name(assessment.hangs_with[0] if assessment.hangs_with else webhook),
            earliest=webhook.created,
            alerted=[_alert_subject(webhook, kind)],
        )
        if kind is kinds.WEBHOOK_BLOCKING:
            # With sporadic calls it blocks only now and then, and the lesser alert's wait must run on meanwhile.
            detection.alerted = [*detection.alerted, detection.alerted[0]._replace(alert="WebhookUnavailable")]
        if kind is kinds.WEBHOOK_INVOLVED:
            yield from map(Note, wording.notes(assessment, _ERRORS_TO_REPORT))
        else:
            _date(survey, detection)
        yield detection


def expiring_authorities(survey: Survey) -> Iterator[Detection[WebhookVerdict]]:
    limit = partial(kinds.WEBHOOK_CA_EXPIRING.limit, survey.settings)
    for verdict in survey.once(_verdicts):
        webhook = verdict.webhook
        lifetime = ca_lifetime(webhook.spec.client_config.ca_bundle)
        if not (verdict.ca_expiry and lifetime):
            continue
        # A CA that is short-lived by design is renewed late in its life.
        longest = limit("withinIfRotating" if lifetime <= 2 * limit("within") else "within")
        since = verdict.ca_expiry - min(longest, lifetime * limit("lifetimeShare"))
        if since < survey.now < verdict.ca_expiry:
            yield Detection(
                kinds.WEBHOOK_CA_EXPIRING,
                webhook.ref,
                verdict,
                partial(wording.of_expiring_ca, survey, webhook, verdict.ca_expiry),
                since,
                qualifier=webhook.id.name,
                group=_backend_name(webhook),
                alerted=[_alert_subject(webhook, kinds.WEBHOOK_CA_EXPIRING)],
            )


def blocked_workloads(survey: Survey) -> Iterator[Detection[FailedCreate]]:
    for assessment in survey.once(_assessments):
        for failure in assessment.blocked:
            yield blocked_workload(survey, failure)


def blocked_workload(survey: Survey, failure: FailedCreate) -> Detection[FailedCreate]:
    known_as = survey.of(WebhookSignal).workloads.known_as(failure.workload)
    words = partial(wording.of_workload, survey, failure, known_as)
    # One Event can span several outages.
    return Detection(
        kinds.WORKLOAD_BLOCKED, failure.workload, failure, words, failure.first, latest=survey.now, called=known_as.name
    )


DETECTORS = (failing_webhooks, expiring_authorities, blocked_workloads)


def _alert_subject(webhook: Webhook, kind: Kind) -> AlertSubject:
    name, phase = webhook.id
    return AlertSubject(
        namespace=webhook.service[0] if webhook.service else "",
        webhook=name,
        phase=phase,
        configuration=webhook.configuration if kind is kinds.WEBHOOK_CA_EXPIRING else "",
        # A conversion webhook is named after its CRD.
        api_resource=name if phase == "conversion" and kind is kinds.WEBHOOK_UNAVAILABLE else "",
    )


def _kind(survey: Survey, assessment: WebhookAssessment) -> Kind:
    verdict, recent = assessment.verdict, assessment.recent
    webhook = verdict.webhook

    def passes(kind: Kind, least: float | None = None) -> bool:
        # An outage that is over leaves its errors in the window, but no longer blocks anything.
        if kind is not kinds.WEBHOOK_ERRORS and assessment.history.has_recovered(survey.now):
            return False
        enough = recent.errors >= (least or kind.limit(survey.settings, "minErrors"))
        return enough and recent.errors > recent.counts["calls"] * kind.limit(survey.settings, "errorShare")

    if assessment.hangs_with:
        return kinds.WEBHOOK_BLOCKING
    if _was_a_rollout(survey, assessment):
        return kinds.WEBHOOK_INVOLVED
    converts = webhook.id.phase == "conversion"
    fails_closed = webhook.fails_closed if webhook.configuration else not recent.counts["bypassed"]
    if fails_closed and not converts:
        history, least = assessment.history, kinds.WEBHOOK_BLOCKING.limit(survey.settings, "minErrors")
        lately = max(_BLOCKS_AFTER_A_FAILURE, 2 * _interval(survey))
        # A busy webhook's earlier successes would keep its share of errors low for minutes.
        mostly_fails = passes(kinds.WEBHOOK_BLOCKING) or history.errors_since_success >= least
        if verdict.problems and (assessment.blocked or recent.errors):
            return kinds.WEBHOOK_BLOCKING
        if mostly_fails and recent.errors and survey.now - (history.last_error_read or 0) < lately:
            return kinds.WEBHOOK_BLOCKING
    if verdict.problems or _keeps_blocking(survey, assessment) or (converts and passes(kinds.WEBHOOK_UNAVAILABLE)):
        return kinds.WEBHOOK_UNAVAILABLE
    if not fails_closed and passes(kinds.WEBHOOK_BYPASSED):
        return kinds.WEBHOOK_BYPASSED
    if assessment.blocked or passes(kinds.WEBHOOK_ERRORS, _ERRORS_TO_REPORT) or _failing_windows(survey, assessment):
        return kinds.WEBHOOK_ERRORS
    slow = partial(kinds.WEBHOOK_SLOW.limit, survey.settings)
    if recent.counts["calls"] >= slow("minCalls") and (assessment.timeout_used or 0) > slow("timeoutShare"):
        return kinds.WEBHOOK_SLOW
    return kinds.WEBHOOK_INVOLVED


def _was_a_rollout(survey: Survey, assessment: WebhookAssessment) -> bool:
    """Whether its recent errors are one short burst that is over, as when its pods are replaced."""
    signal, webhook, history = survey.of(WebhookSignal), assessment.verdict.webhook, assessment.history
    first, last, errors = history.first_error_read, history.last_error_read, assessment.recent.errors
    if not (errors and first and last) or assessment.verdict.problems or assessment.blocked:
        return False
    # A burst can straddle two readings.
    if last - first > 1.5 * _interval(survey) + _BURST or _failing_windows(survey, assessment):
        return False
    ends = (
        signal.recovered_at.get((webhook.id, webhook.configuration)),
        signal.servers_of(webhook.service).rolled_out if webhook.service else None,
    )
    replaced = any(end and first - _interval(survey) - _ROLLOUT <= end <= last + _ROLLOUT for end in ends)
    few, works_again = errors < kinds.WEBHOOK_BLOCKING.limit(survey.settings, "minErrors"), history.working_since
    return (replaced and few) or (works_again is not None and (replaced or few))


def _keeps_blocking(survey: Survey, assessment: WebhookAssessment) -> bool:
    """Controllers back off, so errors dwindle while an outage goes on. Failures from before a repair are stale."""
    webhook = assessment.verdict.webhook
    sound_since = survey.of(WebhookSignal).sound_since.get((webhook.id, webhook.configuration), survey.now)
    return not assessment.recent.successes and any(failure.last > sound_since for failure in assessment.blocked)


def _failing_windows(survey: Survey, assessment: WebhookAssessment) -> list[int]:
    """The windows with errors, if there are so many that the calls fail now and then."""
    limit = partial(kinds.WEBHOOK_ERRORS.limit, survey.settings)
    windows = assessment.history.windows_since(survey.now - limit("period"))
    failing = [number for number, (_, errors) in windows.items() if errors]
    calls, errors = (sum(counts[part] for counts in windows.values()) for part in (0, 1))
    return failing if len(failing) >= limit("minWindows") and errors > calls * limit("errorShare") else []


def _date(survey: Survey, detection: Detection[WebhookAssessment]) -> None:
    assessment, signal = detection.about, survey.of(WebhookSignal)
    webhook, history = assessment.verdict.webhook, assessment.history
    onset = signal.onsets.get((webhook.id, webhook.configuration)) if assessment.verdict.problems else None
    starts = [failure.first for failure in assessment.blocked]
    starts += [number * RECENT for number in _failing_windows(survey, assessment)[:1]]
    if assessment.recent.errors:
        starts.append(history.failing_since or survey.now)
    if onset:
        starts.append(onset.seen)
    if detection.kind is kinds.WEBHOOK_SLOW:
        limit = kinds.WEBHOOK_SLOW.limit(survey.settings, "timeoutShare") * webhook.spec.timeout_seconds
        detection.since = history.slow_since(limit)
        return
    detection.since = min(starts, default=None)
    # Seen healthy, and then broken: its start is known.
    if onset and onset.last_healthy:
        detection.earliest = min(onset.last_healthy, *starts)
    elif not assessment.verdict.problems and history.worked_before_failing and starts:
        detection.earliest = min(starts)


def _backend_name(webhook: Webhook) -> str:
    """The webhooks of one Service fail together, and are mended together."""
    if webhook.service:
        return incident_name(SERVICES.ref(*webhook.service))
    return "" if webhook.configuration else f"webhooks/{webhook.id.name}"
