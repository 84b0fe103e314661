"""All webhooks, and what is known of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model import text
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import Labels, NamespaceRecord
from kube_vitals.model.resources import CRDS, ENDPOINT_SLICES, EVENTS, SERVICES
from kube_vitals.model.server_metrics import Increments, ServerMetrics, WebhookId
from kube_vitals.settings import Settings
from kube_vitals.subjects.webhooks import kinds
from kube_vitals.subjects.webhooks.calls import CallHistory, CallLedger
from kube_vitals.subjects.webhooks.catalog import CONFIGURED_BY, Webhook
from kube_vitals.subjects.webhooks.changes import ChangeLog
from kube_vitals.subjects.webhooks.interception import risks
from kube_vitals.subjects.webhooks.problems import (
    Backend,
    Problem,
    ca_expiry,
    ca_problem,
    cause_of_failures,
    injection_problem,
    service_problem,
)
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match, NamespaceIndex
from kube_vitals.subjects.webhooks.unconfigured import UnconfiguredWebhooks
from kube_vitals.subjects.webhooks.workloads import FailedCreate, Workloads

# A name with calls but no configuration is a webhook from a manifest file, or one that was just removed.
_SHOW_UNCONFIGURED_FOR = 15 * 60


class ProbeTarget(NamedTuple):
    address: str
    port: int
    server_name: str
    ca_bundle: bytes


@dataclass
class WebhookVerdict:
    """The webhooks of one name in one configuration. `webhook` is the one that can do the most harm."""

    webhook: Webhook
    problems: dict[str, str]
    risks: dict[str, Match]
    ca_expiry: float | None


class Servers(NamedTuple):
    """The workloads behind a Service, as far as the controllers signal knows them."""

    pod_labels: Sequence[Labels] = ()
    # When a pod of a rollout last became Ready.
    rolled_out: float | None = None


class Onset(NamedTuple):
    """When a webhook's problem began, in Unix time."""

    seen: float
    # None if it was broken at first sight.
    last_healthy: float | None


class WebhookSignal(Signal):
    def __init__(
        self,
        conversions: Cache[tuple[Webhook, ...]],
        namespaces: Cache[NamespaceRecord],
        settings: Settings,
        clock: Clock,
    ) -> None:
        self.admission: dict[str, Cache[tuple[Webhook, ...]]] = {"mutating": Cache(), "validating": Cache()}
        self.conversions = conversions
        self.namespaces = namespaces
        self.backends: dict[Key, Backend] = {}
        self.probed: dict[ProbeTarget, Problem | None] = {}
        self.ledger = CallLedger(clock, kinds.WEBHOOK_ERRORS.limit(settings, "period"))
        self.workloads = Workloads(settings.scope.watched_namespaces, clock)
        self.onsets: dict[tuple[WebhookId, str], Onset] = {}
        # Since when each webhook without a problem has been seen so.
        self.sound_since: dict[tuple[WebhookId, str], float] = {}
        self._healthy_at: dict[tuple[WebhookId, str], float] = {}
        # When each webhook's last problem ended.
        self.recovered_at: dict[tuple[WebhookId, str], float] = {}
        self.servers_of: Callable[[Key], Servers] = lambda service: Servers()
        self.changes = ChangeLog()
        self.unconfigured = UnconfiguredWebhooks(clock.now())
        self._clock = clock

    def inputs(self, *, outage: bool) -> dict[str, bool]:
        return {"webhooks": self.up}

    def watches(self) -> Iterator[Watch]:
        yield CRDS, self.conversions
        yield from ((CONFIGURED_BY[phase], cache) for phase, cache in self.admission.items())
        yield from ((EVENTS, cache) for cache in self.workloads.events.values())
        for backend in self.backends.values():
            yield from ((SERVICES, backend.service), (ENDPOINT_SLICES, backend.slices))

    def gaps(self) -> Iterator[Gap]:
        if by_url := sorted({webhook.id.name for webhook in self.webhooks() if not webhook.service}):
            yield Gap(
                f"the backends of {listing(by_url)}", "by_url", "a webhook called by URL shows only in its call errors"
            )
        if unread := sorted(self.workloads.unread().items()):
            yield Gap.of(f"whether {listing([str(ref) for ref, _ in unread])} can create pods again", unread[0][1])

    def checked(self) -> str:
        return text.count(sum(1 for _ in self.webhooks()), "webhook")

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        self.ledger.observe(increments)
        self.unconfigured.note_counters(reading.counters, self._clock.now())
        self.ledger.forget_all_but(self.counted())

    def note_configurations(self) -> None:
        """Its input calls this after every change of a configuration."""
        self.changes.observe(self.webhooks())

    def note_problems(self) -> None:
        """The cluster keeps no record of when a webhook broke, so its input calls this every second or so."""
        now, healthy, onsets = self._clock.now(), {}, {}
        for webhook in self.webhooks():
            key = webhook.id, webhook.configuration
            backend = self.backends.get(webhook.service) if webhook.service else None
            if self._problems(webhook):
                onsets[key] = self.onsets.get(key) or Onset(now, self._healthy_at.get(key))
            elif not webhook.service or (backend and backend.service.synced and backend.slices.synced):
                healthy[key] = now
        recovered = self.recovered_at | dict.fromkeys(self.onsets, now)
        self.recovered_at = {key: time for key, time in recovered.items() if key in healthy}
        self._healthy_at, self.onsets = healthy, onsets
        self.sound_since = {key: self.sound_since.get(key, now) for key in healthy}
        self.unconfigured.note_configured(self._configured_names(), now)

    @property
    def up(self) -> bool:
        services = [cache for backend in self.backends.values() for cache in (backend.service, backend.slices)]
        # A Service that was named a moment ago is not yet synced, and has not failed either.
        return (
            all(cache.synced for cache in self.admission.values())
            and (self.conversions.synced or self.conversions.forbidden)
            and not any(cache.sync.failure for cache in services)
            and not any(cache.overflowed for _, cache in self.watches())
        )

    def webhooks(self, *, ignored: bool = False) -> Iterator[Webhook]:
        for cache in (*self.admission.values(), self.conversions):
            for configured in cache.items.values():
                yield from (webhook for webhook in configured if webhook.ignored == ignored)

    def verdicts(self) -> list[WebhookVerdict]:
        merged: dict[tuple[WebhookId, str], WebhookVerdict] = {}
        namespaces = NamespaceIndex(self.namespaces)
        judged = [self._judge(webhook, namespaces) for webhook in self.webhooks()]
        judged.sort(key=lambda v: (not v.webhook.fails_closed, not v.problems, v.webhook.id, v.webhook.configuration))
        for verdict in judged:
            worst = merged.setdefault((verdict.webhook.id, verdict.webhook.configuration), verdict)
            worst.problems = verdict.problems | worst.problems
            worst.risks |= {risk: match for risk, match in verdict.risks.items() if match > worst.risks.get(risk, 0)}
            worst.ca_expiry = min(filter(None, (worst.ca_expiry, verdict.ca_expiry)), default=None)
        return list(merged.values())

    def counted(self) -> dict[WebhookId, CallHistory]:
        """The webhooks whose counters are published."""
        horizon = self._clock.now() - _SHOW_UNCONFIGURED_FOR
        active = {id_ for id_, history in self.ledger.histories.items() if (history.last_call or 0) > horizon}
        active |= self._blocked_by_unconfigured().keys()
        ignored = {webhook.id for webhook in self.webhooks(ignored=True)}
        return {id_: self.ledger.of(id_) for id_ in sorted((active - ignored) | {w.id for w in self.webhooks()})}

    def timeouts_used(self) -> dict[WebhookId, float]:
        """The share of its time-out that each admission webhook's recent successful calls took.

        Namesakes share their counters, so the longest time-out among them counts.
        """
        timeouts: dict[WebhookId, int] = {}
        for webhook in self.webhooks():
            if webhook.id.phase != "conversion" and webhook.id in self.ledger.histories:
                timeouts[webhook.id] = max(timeouts.get(webhook.id, 0), webhook.spec.timeout_seconds)
        now = self._clock.now()
        shares = {id_: self.ledger.of(id_).recent(now).share_of(timeout) for id_, timeout in timeouts.items()}
        return {id_: share for id_, share in shares.items() if share is not None}

    def blocked_workloads(self, verdicts: list[WebhookVerdict]) -> dict[WebhookId, list[FailedCreate]]:
        """Events name a webhook but not its phase, so of namesakes, the one that looks broken gets the blame."""
        now = self._clock.now()
        able_to_block = [v for v in verdicts if v.webhook.fails_closed and v.webhook.id.phase != "conversion"]
        able_to_block.sort(key=lambda v: (bool(v.problems), self.ledger.of(v.webhook.id).recent(now).errors))
        by_name = {verdict.webhook.id.name: verdict for verdict in able_to_block}
        blocked = self._blocked_by_unconfigured()
        for failure in self.workloads.blocked():
            verdict = by_name.get(failure.webhook)
            if verdict and (verdict.problems or not self._has_worked_since(verdict.webhook.id, failure)):
                blocked.setdefault(verdict.webhook.id, []).append(failure)
        return blocked

    def _configured_names(self) -> set[str]:
        return {webhook.id.name for ignored in (False, True) for webhook in self.webhooks(ignored=ignored)}

    def _blocked_by_unconfigured(self) -> dict[WebhookId, list[FailedCreate]]:
        blocked: dict[WebhookId, list[FailedCreate]] = {}
        candidates, now = self.unconfigured.candidates(self._configured_names()), self._clock.now()
        if candidates and all(cache.synced for cache in self.admission.values()):
            for failure in self.workloads.blocked():
                id_ = candidates.get(failure.webhook)
                if id_ and self.unconfigured.is_current(failure, now) and not self._has_worked_since(id_, failure):
                    blocked.setdefault(id_, []).append(failure)
        return blocked

    def _has_worked_since(self, webhook: WebhookId, failure: FailedCreate) -> bool:
        return (self.ledger.of(webhook).working_since or 0) > failure.last

    def probe_target(self, webhook: Webhook) -> ProbeTarget | None:
        """Only a Service's ClusterIP is ever dialled: a URL or an ExternalName could point anywhere."""
        config = webhook.spec.client_config
        backend = self.backends.get(webhook.service) if webhook.service else None
        spec = backend.spec if backend else None
        if not config.service or not spec or spec.type == "ExternalName" or spec.cluster_ip in ("", "None"):
            return None
        if all(port.port != config.service.port for port in spec.ports):
            return None
        server_name = f"{config.service.name}.{config.service.namespace}.svc"
        return ProbeTarget(spec.cluster_ip, config.service.port, server_name, config.ca_bundle)

    def _judge(self, webhook: Webhook, namespaces: NamespaceIndex) -> WebhookVerdict:
        backend = self.backends.get(webhook.service) if webhook.service else None
        templates = self.servers_of(webhook.service).pod_labels if webhook.service else ()
        selector = KnownLabels(backend.spec.selector if backend and backend.spec else {}, complete=False)
        own_pods = [KnownLabels(dict(labels)) for labels in templates] or [selector]
        expiry = ca_expiry(webhook.spec.client_config.ca_bundle)
        return WebhookVerdict(webhook, self._problems(webhook), risks(webhook, own_pods, namespaces), expiry)

    def _problems(self, webhook: Webhook) -> dict[str, str]:
        now = self._clock.now()
        config = webhook.spec.client_config
        backend = self.backends.get(webhook.service) if webhook.service else None
        history = self.ledger.histories.get(webhook.id)
        # With no bundle the system's roots are trusted, and they may do.
        works = not config.ca_bundle and history is not None and history.working_since is not None
        found = [
            (None if works else injection_problem(config.ca_bundle, webhook.injector))
            or ca_problem(config.ca_bundle, now)
        ]
        if config.service:
            found.append(service_problem(config.service, backend))
        # Neither the probe nor a guess adds anything to a cause that is known already.
        if not any(found) and (target := self.probe_target(webhook)):
            found.append(self.probed.get(target))
        if not any(found) and backend and history and history.failing_since and history.only_fails(now):
            found.append(cause_of_failures(config, backend))
        return dict(filter(None, found))
