"""Everything that the exporter knows. Watches write to it; outputs read it."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeVar, cast

from kube_vitals.engine.findings import Cluster
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import NamespaceRecord
from kube_vitals.model.resources import NAMESPACES
from kube_vitals.model.sync import Failure, InformerRow
from kube_vitals.settings import Settings

S = TypeVar("S", bound=Signal)


class Vitals:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.settings = settings
        self.clock = clock
        self.started = clock.monotonic()
        # Set while the API server cannot be reached at all.
        self.outage: Failure | None = None
        self.cluster = Cluster()
        self.task_crashes: Counter[str] = Counter()
        # Several subjects share this watch.
        self.namespaces: Cache[NamespaceRecord] = Cache()
        # Those that are switched on.
        self.signals: dict[type[Signal], Signal] = {}
        self._was_ready = False

    def add(self, signal: S) -> S:
        self.signals[type(signal)] = signal
        return signal

    def get(self, kind: type[S]) -> S | None:
        """The signal of this class, or None if it is switched off."""
        return cast(S | None, self.signals.get(kind))

    def of(self, kind: type[S]) -> S:
        """For code that runs only while that signal is switched on."""
        return cast(S, self.signals[kind])

    @property
    def watches_namespaces(self) -> bool:
        return bool(self.settings.collectors & {"webhooks", "finalizers"} or self.settings.owner_labels)

    def note_outage(self, failure: Failure | None) -> None:
        self.outage = failure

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
