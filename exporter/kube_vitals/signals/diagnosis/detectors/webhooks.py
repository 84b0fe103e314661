"""Findings on webhooks, and on the workloads that they block."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.model.resources import SERVICES
from kube_vitals.model.webhook_objects import WebhookSpec
from kube_vitals.signals import kinds
from kube_vitals.signals.diagnosis.detection import Detection, Note, Survey, incident_name
from kube_vitals.signals.diagnosis.detectors import webhook_words
from kube_vitals.signals.diagnosis.findings import AlertSubject
from kube_vitals.signals.kinds import Kind
from kube_vitals.signals.webhooks.board import WebhookVerdict
from kube_vitals.signals.webhooks.calls import RECENT, Calls, by_webhook
from kube_vitals.signals.webhooks.catalog import Webhook
from kube_vitals.signals.webhooks.problems import ca_lifetime
from kube_vitals.signals.webhooks.standing import WebhookStanding
from kube_vitals.signals.webhooks.workloads import FailedCreate

# Fewer errors than this are a blip.
_ERRORS_TO_REPORT = 3
# With no visible problem. Shorter than its alert's wait, so that one burst of failures pages nobody.
_BLOCKS_AFTER_A_FAILURE = 100


def _verdicts(survey: Survey) -> list[WebhookVerdict]:
    assert survey.vitals.webhooks
    return survey.vitals.webhooks.verdicts()


def _standings(survey: Survey) -> list[WebhookStanding]:
    signal, servers, verdicts = survey.vitals.webhooks, survey.vitals.apiservers, survey.once(_verdicts)
    assert signal
    blocked = signal.blocked_workloads(verdicts)
    lifetime = by_webhook(servers.processes() if servers else ())
    configured = {verdict.webhook.id for verdict in verdicts}
    unconfigured = [
        WebhookVerdict(Webhook(id_, "", WebhookSpec()), {}, {}, None)
        for id_ in signal.counted()
        if id_ not in configured
    ]
    # The API server counts by webhook name. Where one of several namesakes has a problem, the errors are that one's.
    broken = {verdict.webhook.id for verdict in verdicts if verdict.problems}
    standings, timeouts_used = [], signal.timeouts_used()
    for verdict in (*verdicts, *unconfigured):
        id_ = verdict.webhook.id
        if verdict.problems or id_ not in broken:
            workloads = sorted(blocked.pop(id_, [])) if verdict.webhook.fails_closed else []
            history = signal.ledger.of(id_)
            standings.append(
                WebhookStanding(
                    verdict,
                    history,
                    history.recent(survey.now),
                    lifetime.get(id_, Calls()),
                    workloads,
                    timeouts_used.get(id_),
                )
            )
    return standings


def failing_webhooks(survey: Survey) -> Iterator[Detection[WebhookStanding] | Note]:
    for standing in survey.once(_standings):
        webhook, kind = standing.verdict.webhook, _kind(survey, standing)
        detection = Detection(
            kind,
            webhook.ref,
            standing,
            partial(webhook_words.of_webhook, survey, kind, standing),
            qualifier=webhook.id.name,
            group=_backend_name(webhook),
            earliest=webhook.created,
            alerted=[_alert_subject(webhook, kind)],
        )
        if kind is kinds.WEBHOOK_BLOCKING:
            # With sporadic calls it blocks only now and then, and the lesser alert's wait must run on meanwhile.
            detection.alerted = [*detection.alerted, detection.alerted[0]._replace(alert="WebhookUnavailable")]
        if kind is kinds.WEBHOOK_INVOLVED:
            yield from map(Note, webhook_words.notes(standing, _ERRORS_TO_REPORT))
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
                partial(webhook_words.of_expiring_ca, survey, webhook, verdict.ca_expiry),
                since,
                qualifier=webhook.id.name,
                group=_backend_name(webhook),
                alerted=[_alert_subject(webhook, kinds.WEBHOOK_CA_EXPIRING)],
            )


def blocked_workloads(survey: Survey) -> Iterator[Detection[FailedCreate]]:
    for standing in survey.once(_standings):
        for failure in standing.blocked:
            words = partial(webhook_words.of_workload, survey, failure)
            # One Event can span several outages.
            yield Detection(kinds.WORKLOAD_BLOCKED, failure.workload, failure, words, failure.first, latest=survey.now)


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


def _kind(survey: Survey, standing: WebhookStanding) -> Kind:
    verdict, recent = standing.verdict, standing.recent
    webhook = verdict.webhook

    def passes(kind: Kind, least: float | None = None) -> bool:
        # An outage that is over leaves its errors in the window, but no longer blocks anything.
        if kind is not kinds.WEBHOOK_ERRORS and standing.history.has_recovered(survey.now):
            return False
        enough = recent.errors >= (least or kind.limit(survey.settings, "minErrors"))
        return enough and recent.errors > recent.counts["calls"] * kind.limit(survey.settings, "errorShare")

    converts = webhook.id.phase == "conversion"
    fails_closed = webhook.fails_closed if webhook.configuration else not recent.counts["bypassed"]
    if fails_closed and not converts:
        history, least = standing.history, kinds.WEBHOOK_BLOCKING.limit(survey.settings, "minErrors")
        lately = max(_BLOCKS_AFTER_A_FAILURE, 2 * (survey.settings.apiserver_metrics_interval or 0))
        # A busy webhook's earlier successes would keep its share of errors low for minutes.
        mostly_fails = passes(kinds.WEBHOOK_BLOCKING) or history.errors_since_success >= least
        if verdict.problems and (standing.blocked or recent.errors):
            return kinds.WEBHOOK_BLOCKING
        if mostly_fails and recent.errors and survey.now - (history.last_error_read or 0) < lately:
            return kinds.WEBHOOK_BLOCKING
    if verdict.problems or _keeps_blocking(survey, standing) or (converts and passes(kinds.WEBHOOK_UNAVAILABLE)):
        return kinds.WEBHOOK_UNAVAILABLE
    if not fails_closed and passes(kinds.WEBHOOK_BYPASSED):
        return kinds.WEBHOOK_BYPASSED
    if standing.blocked or passes(kinds.WEBHOOK_ERRORS, _ERRORS_TO_REPORT) or _failing_windows(survey, standing):
        return kinds.WEBHOOK_ERRORS
    slow = partial(kinds.WEBHOOK_SLOW.limit, survey.settings)
    if recent.counts["calls"] >= slow("minCalls") and (standing.timeout_used or 0) > slow("timeoutShare"):
        return kinds.WEBHOOK_SLOW
    return kinds.WEBHOOK_INVOLVED


def _keeps_blocking(survey: Survey, standing: WebhookStanding) -> bool:
    """Controllers back off, so errors dwindle while an outage goes on. Failures from before a repair are stale."""
    assert survey.vitals.webhooks
    webhook = standing.verdict.webhook
    sound_since = survey.vitals.webhooks.sound_since.get((webhook.id, webhook.configuration), survey.now)
    return not standing.recent.successes and any(failure.last > sound_since for failure in standing.blocked)


def _failing_windows(survey: Survey, standing: WebhookStanding) -> list[int]:
    """The windows with errors, if there are so many that the calls fail now and then."""
    limit = partial(kinds.WEBHOOK_ERRORS.limit, survey.settings)
    windows = standing.history.windows_since(survey.now - limit("period"))
    failing = [number for number, (_, errors) in windows.items() if errors]
    calls, errors = (sum(counts[part] for counts in windows.values()) for part in (0, 1))
    return failing if len(failing) >= limit("minWindows") and errors > calls * limit("errorShare") else []


def _date(survey: Survey, detection: Detection[WebhookStanding]) -> None:
    standing, signal = detection.about, survey.vitals.webhooks
    assert signal
    webhook, history = standing.verdict.webhook, standing.history
    onset = signal.onsets.get((webhook.id, webhook.configuration)) if standing.verdict.problems else None
    starts = [failure.first for failure in standing.blocked]
    starts += [number * RECENT for number in _failing_windows(survey, standing)[:1]]
    if standing.recent.errors:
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
    elif not standing.verdict.problems and history.worked_before_failing and starts:
        detection.earliest = min(starts)


def _backend_name(webhook: Webhook) -> str:
    """The webhooks of one Service fail together, and are mended together."""
    if webhook.service:
        return incident_name(SERVICES.ref(*webhook.service))
    return "" if webhook.configuration else f"webhooks/{webhook.id.name}"
