"""Why a webhook cannot be called, read from its Service, its endpoints and its CA bundle.

Aggregator routing uses only ready endpoints and refuses an ExternalName, and only some API servers can call a headless
Service. So these forms are problems only while calls fail. A bundle that cert-manager or OpenShift is asked to inject
is ca_invalid while empty, unless calls succeed.
"""

import re
import warnings
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.resources import DNS_LABEL
from kube_vitals.subjects.webhooks.objects import ClientConfig, EndpointSlice, Service, ServiceReference, ServiceSpec

_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")


class Problem(NamedTuple):
    reason: str
    detail: str


_BY_ERROR = {
    "x509: certificate signed by unknown": Problem(
        "ca_invalid", "its caBundle lacks the CA that signed its certificate"
    ),
    "x509: certificate has expired": Problem("certificate_expired", "its certificate has expired, or is not yet valid"),
    "x509: certificate is valid for": Problem("certificate_name", "its certificate is for another name"),
    "x509: ": Problem("certificate_refused", "the API server refuses its certificate"),
}


class Certificate(NamedTuple):
    pem: bytes
    not_before: float
    not_after: float


class ServedPorts(NamedTuple):
    """The ports of one EndpointSlice that an endpoint serves."""

    names: frozenset[str]
    # False if its endpoints are all shutting down.
    ready: bool


@dataclass
class Backend:
    """The watches on one Service that webhooks name."""

    service: Cache[Service] = field(default_factory=Cache)
    slices: Cache[ServedPorts] = field(default_factory=Cache)

    @property
    def spec(self) -> ServiceSpec | None:
        return next((service.spec for service in self.service.items.values()), None)

    @property
    def is_dead(self) -> bool:
        spec = self.spec
        return (
            self.slices.synced and not self.slices.items and spec.type != "ExternalName"
            if spec
            else self.service.synced
        )


def is_service_name(key: Key) -> bool:
    """The API accepts any text as a webhook's Service. What is no DNS label names none, and must not go into a URL."""
    return all(map(DNS_LABEL.fullmatch, key))


def served_ports(endpoint_slice: EndpointSlice) -> ServedPorts | None:
    # An endpoint that is shutting down but still serving takes traffic when no other is ready.
    if not any(entry.conditions.ready or entry.conditions.serving for entry in endpoint_slice.endpoints or ()):
        return None
    names = frozenset(port.name for port in endpoint_slice.ports or ())
    return ServedPorts(names, any(entry.conditions.ready for entry in endpoint_slice.endpoints or ()))


def service_problem(reference: ServiceReference, backend: Backend | None) -> Problem | None:
    name = f"{reference.namespace}/{reference.name}"
    if not is_service_name((reference.namespace, reference.name)):
        return Problem("service_missing", f"no Service can be called {name!r}")
    # The API server answers for default/kubernetes itself, without its endpoints.
    if not backend or not backend.service.synced or name == "default/kubernetes":
        return None
    if (spec := backend.spec) is None:
        return Problem("service_missing", f"its Service {name} does not exist")
    if spec.type == "ExternalName":
        return None
    port = next((port for port in spec.ports if port.port == reference.port and port.protocol == "TCP"), None)
    if port is None:
        offered = ", ".join(f"{port.port}/{port.protocol}" for port in spec.ports) or "none"
        return Problem("port_missing", f"its Service {name} has no TCP port {reference.port} (it has {offered})")
    if backend.slices.synced and not any(port.name in served.names for served in backend.slices.items.values()):
        return Problem("no_endpoints", f"its Service {name} has no ready endpoint for port {reference.port}")
    return None


def cause_of_failures(config: ClientConfig, backend: Backend) -> Problem | None:
    """For a webhook whose calls all fail. These forms work with some API servers, so alone they prove nothing."""
    spec, reference = backend.spec, config.service
    if not (spec and reference):
        return None
    if spec.cluster_ip == "None":
        return Problem("service_headless", "its Service is headless, which most API servers cannot call")
    if not config.ca_bundle:
        return Problem("ca_invalid", "it has no caBundle, and public CAs do not sign for Services")
    name, refused = f"{reference.namespace}/{reference.name}", "an API server with aggregator routing refuses"
    if spec.type == "ExternalName":
        return Problem("service_external_name", f"its Service {name} is an ExternalName, which {refused}")
    ports = {port.name for port in spec.ports if port.port == reference.port}
    slices = [served for served in backend.slices.items.values() if served.names & ports]
    if slices and not any(served.ready for served in slices):
        return Problem(
            "no_endpoints", f"the endpoints of its Service {name} are serving but not ready, which {refused}"
        )
    return None


def injection_problem(bundle: bytes, injector: str) -> Problem | None:
    """Scaffolding often leaves a placeholder in the bundle, such as one line break."""
    if not injector or certificates(bundle):
        return None
    return Problem("ca_invalid", f"its CA was never injected, although an annotation requests it of {injector}")


@lru_cache(256)
def certificates(bundle: bytes) -> tuple[Certificate, ...]:
    """The readable certificates of a bundle. Like the API server, this passes over any other block."""
    blocks = _PEM_CERTIFICATE.findall(bundle)
    if not blocks:
        return ()
    from cryptography import x509  # several MiB, which a cluster without webhooks need not pay

    found = []
    for block in blocks:
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = x509.load_pem_x509_certificate(block)
            found.append(
                Certificate(block, parsed.not_valid_before_utc.timestamp(), parsed.not_valid_after_utc.timestamp())
            )
        except (ValueError, x509.InvalidVersion):
            continue
    return tuple(found)


def ca_expiry(bundle: bytes) -> float | None:
    return max((certificate.not_after for certificate in certificates(bundle)), default=None)


def ca_lifetime(bundle: bytes) -> float | None:
    """Of the certificate that expires last."""
    last = max(certificates(bundle), key=lambda certificate: certificate.not_after, default=None)
    return last.not_after - last.not_before if last else None


def ca_problem(bundle: bytes, now: float) -> Problem | None:
    if not bundle:  # the API server then trusts its system's roots, which cannot be seen from here
        return None
    expiry = ca_expiry(bundle)
    if expiry is None:
        return Problem("ca_invalid", "its caBundle holds no readable certificate")
    if expiry < now:
        return Problem(
            "ca_expired", f"its caBundle expired on {datetime.fromtimestamp(expiry, UTC):%Y-%m-%d %H:%M} UTC"
        )
    if not any(entry.not_before <= now + 1 and now <= entry.not_after for entry in certificates(bundle)):
        return Problem("ca_invalid", "no certificate in its caBundle is valid yet")
    return None


def quoted_problem(message: str) -> Problem | None:
    """What the API server's error says of a failed call, in our own words."""
    return next((problem for mark, problem in _BY_ERROR.items() if mark in message), None)
