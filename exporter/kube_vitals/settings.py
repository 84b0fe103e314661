"""Everything that flags can set, frozen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self

from kube_vitals.model.resources import EVENTS, Identity, ResourceType, ServedType

COLLECTORS = ("informers", "leases", "webhooks", "finalizers", "controllers")


class Address(NamedTuple):
    """Where to listen. An empty host means every interface."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        host, colon, port = text.rpartition(":")
        bare_ipv6 = ":" in host and not host.startswith("[")
        if not colon or bare_ipv6 or not (port.isascii() and port.isdigit()) or int(port) > 65535:
            raise ValueError(f"{text!r} is not an address such as :8080, 127.0.0.1:8080 or [::1]:8080")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Scope:
    """Which namespaces and types to watch."""

    namespaces: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def selects(self, served: ServedType) -> bool:
        """Whether the type gets a metadata informer."""
        name = str(served.type)
        if self.namespaces and not served.namespaced:
            return False
        if any(fnmatchcase(name, pattern) for pattern in self.exclude):
            return False
        if served.type in (EVENTS, ResourceType("events.k8s.io", "events")):
            return name in self.include  # by far the busiest type, so no glob brings it in
        return not self.include or any(fnmatchcase(name, pattern) for pattern in self.include)

    def covers(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    @property
    def watched_namespaces(self) -> tuple[str, ...]:
        """One entry per watch of a namespaced type; "" stands for all namespaces."""
        return self.namespaces or ("",)


@dataclass(frozen=True)
class AuditSettings:
    listen_address: Address | None = None
    token_file: Path | None = None
    web_config_file: Path | None = None
    log_path: Path | None = None

    @property
    def enabled(self) -> bool:
        return bool(self.listen_address or self.log_path)


@dataclass(frozen=True)
class WebSettings:
    listen_address: Address = Address("", 8080)  # noqa: RUF009 (immutable)
    telemetry_path: str = "/metrics"
    config_file: Path | None = None


@dataclass(frozen=True)
class Settings:
    kubeconfig: str | None = None
    context: str | None = None
    acting_as: Identity | None = None
    collectors: frozenset[str] = frozenset(COLLECTORS)
    scope: Scope = field(default_factory=Scope)
    # None switches the input off.
    apiserver_metrics_interval: float | None = 30
    # Empty means the controller manager's and the scheduler's, where they exist.
    required_leases: tuple[str, ...] = ()
    abandoned_after: float = 24 * 3600
    expected_types: tuple[ResourceType, ...] = ()
    probed_types: tuple[ResourceType, ...] = ()
    probe_interval: float = 15 * 60
    probe_webhook_tls: bool = False
    stuck_after: float = 5 * 60
    web: WebSettings = field(default_factory=WebSettings)
    audit: AuditSettings = field(default_factory=AuditSettings)
    # None switches the input off.
    inflight_interval: float | None = 2
    read_logs: bool = False
    # The labels that alerts take from their workload or namespace: the name in Prometheus -> the key in Kubernetes.
    owner_labels: Mapping[str, str] = field(default_factory=dict)
    # The thresholds that differ from their defaults, by name.
    thresholds: Mapping[str, float] = field(default_factory=dict)
