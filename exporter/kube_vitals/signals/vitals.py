"""Everything that the exporter knows. Inputs write to it; outputs read it."""

from collections import Counter
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TypeVar

from kube_vitals import registry
from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import NamespaceRecord
from kube_vitals.model.resources import NAMESPACES
from kube_vitals.model.server_metrics import ServerMetrics
from kube_vitals.model.sync import Failure, InformerRow
from kube_vitals.settings import Settings
from kube_vitals.signals.audit import AuditSignal
from kube_vitals.signals.finalizers import FinalizerSignal
from kube_vitals.signals.increments import ApiServers
from kube_vitals.signals.informers import InformerSignal
from kube_vitals.signals.leases.board import LeaseSignal
from kube_vitals.signals.signal import Signal, Watch
from kube_vitals.signals.webhooks.board import WebhookSignal
from kube_vitals.signals.webhooks.catalog import Webhook

S = TypeVar("S", bound=Signal)


class Vitals:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.settings = settings
        self.clock = clock
        self.started = clock.monotonic()
        # Set while the API server cannot be reached at all.
        self.outage: Failure | None = None
        self.task_crashes: Counter[str] = Counter()
        # Several signals share these two watches.
        self.namespaces: Cache[NamespaceRecord] = Cache()
        self.conversions: Cache[tuple[Webhook, ...]] = Cache()
        # Those that are switched on, by name.
        self.signals: dict[str, Signal] = {}
        for entry in registry.SIGNALS:
            if signal := resolve_name(f"kube_vitals.signals.{entry.state}").create(self):
                self.signals[entry.name] = signal
        self._was_ready = False

    def get(self, kind: type[S]) -> S | None:
        """The signal of this class, or None if it is switched off."""
        for signal in self.signals.values():
            if type(signal) is kind:
                return signal
        return None

    @property
    def informers(self) -> InformerSignal:
        signal = self.get(InformerSignal)
        assert signal, "it holds what is served, so it exists whatever is switched off"
        return signal

    @property
    def leases(self) -> LeaseSignal | None:
        return self.get(LeaseSignal)

    @property
    def webhooks(self) -> WebhookSignal | None:
        return self.get(WebhookSignal)

    @property
    def finalizers(self) -> FinalizerSignal | None:
        return self.get(FinalizerSignal)

    @property
    def apiservers(self) -> ApiServers | None:
        return self.get(ApiServers)

    @property
    def audit(self) -> AuditSignal | None:
        return self.get(AuditSignal)

    @property
    def watches_types(self) -> bool:
        return self.informers.watches_types

    @property
    def watches_namespaces(self) -> bool:
        return bool(self.webhooks or self.finalizers or self.settings.owner_labels)

    @property
    def watches_crds(self) -> bool:
        return bool(self.webhooks) or (self.watches_types and not self.settings.scope.namespaces)

    def note_outage(self, failure: Failure | None) -> None:
        self.outage = failure

    def observe_server_metrics(self, reading: ServerMetrics) -> None:
        assert self.apiservers
        increments = self.apiservers.observe(reading)
        for signal in self.signals.values():
            signal.observe_server_metrics(reading, increments)

    def informer_rows(self) -> Iterator[InformerRow]:
        for signal in self.signals.values():
            yield from signal.informer_rows()

    def inputs(self) -> dict[str, bool]:
        """Whether each input that is switched on can be seen."""
        outage = self.outage is not None
        return {name: up for signal in self.signals.values() for name, up in signal.inputs(outage=outage).items()}

    def caches(self) -> Iterator[Watch]:
        """Every watch. One may come twice, where two signals share it."""
        for signal in self.signals.values():
            yield from signal.watches()
        if self.watches_namespaces:
            yield NAMESPACES, self.namespaces

    def ready(self) -> bool:
        """True, for good, once every input has synced or failed once."""
        if not self._was_ready:
            now = self.clock.monotonic()
            self._was_ready = all(signal.settled() for signal in self.signals.values()) and all(
                cache.settled(now) for _, cache in self.caches()
            )
        return self._was_ready
