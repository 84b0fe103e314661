"""The parts of webhook configurations, and of the objects around them, that the exporter reads."""

from msgspec import field

from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.objects import Annotations, Condition, FullMeta, Meta, Object, Schema, Selector


class Rule(Schema, frozen=True):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str = "*"


class ServiceReference(Schema, frozen=True):
    namespace: str
    name: str
    port: int = 443


class ClientConfig(Schema, frozen=True):
    service: ServiceReference | None = None
    ca_bundle: bytes = b""


class WebhookSpec(Schema, frozen=True):
    name: str = ""
    client_config: ClientConfig = ClientConfig()
    rules: tuple[Rule, ...] = ()
    failure_policy: str = "Fail"
    match_policy: str = "Equivalent"
    namespace_selector: Selector = field(default_factory=Selector)
    object_selector: Selector = field(default_factory=Selector)
    match_conditions: tuple[Schema, ...] = ()
    timeout_seconds: int = 10


class _InjectorAnnotations(Annotations, frozen=True):
    cert_manager: str = field(name="cert-manager.io/inject-ca-from", default="")
    cert_manager_secret: str = field(name="cert-manager.io/inject-ca-from-secret", default="")
    cert_manager_apiserver: str = field(name="cert-manager.io/inject-apiserver-ca", default="")
    openshift: str = field(name="service.beta.openshift.io/inject-cabundle", default="")


class ConfigurationMeta(FullMeta, frozen=True):
    annotations: _InjectorAnnotations = _InjectorAnnotations()

    @property
    def injector(self) -> str:
        """Who is asked to fill in the CA bundle, in words. Empty if nobody is."""
        asked = self.annotations
        if asked.cert_manager:
            return f"cert-manager's CA injector, from the Certificate {asked.cert_manager}"
        if asked.cert_manager_secret:
            return f"cert-manager's CA injector, from the Secret {asked.cert_manager_secret}"
        if asked.cert_manager_apiserver == "true":
            return "cert-manager's CA injector"
        return "OpenShift's service CA operator" if asked.openshift == "true" else ""


class WebhookConfiguration(Object, frozen=True):
    metadata: ConfigurationMeta = field(default_factory=ConfigurationMeta)
    webhooks: tuple[WebhookSpec, ...] = ()


class Conversion(Schema, frozen=True):
    webhook: WebhookSpec | None = None


class CrdNames(Schema, frozen=True):
    kind: str = ""


class CrdSpec(Schema, frozen=True):
    names: CrdNames = CrdNames()
    conversion: Conversion = Conversion()


class Crd(Object, frozen=True):
    metadata: ConfigurationMeta = field(default_factory=ConfigurationMeta)
    spec: CrdSpec = CrdSpec()


class Port(Schema, frozen=True):
    name: str = ""
    port: int = 0
    protocol: str = "TCP"


class ServiceSpec(Schema, frozen=True):
    type: str = "ClusterIP"
    cluster_ip: str = field(name="clusterIP", default="")
    ports: tuple[Port, ...] = ()
    selector: dict[str, str] = field(default_factory=dict)


class Service(Object, frozen=True):
    spec: ServiceSpec = field(default_factory=ServiceSpec)


class EndpointConditions(Schema, frozen=True):
    ready: bool = True
    serving: bool = False


class Endpoint(Schema, frozen=True):
    conditions: EndpointConditions = EndpointConditions()


class EndpointSlice(Object, frozen=True):
    endpoints: tuple[Endpoint, ...] | None = None
    ports: tuple[Port, ...] | None = None


class WorkloadSpec(Schema, frozen=True):
    replicas: int | None = None
    suspend: bool = False


class WorkloadStatus(Schema, frozen=True):
    replicas: int = 0
    desired_number_scheduled: int | None = None
    current_number_scheduled: int = 0
    observed_generation: int = 0
    active: int = 0
    conditions: tuple[Condition, ...] = ()


class _WorkloadMeta(Meta, frozen=True):
    generation: int = 0
    owner_references: tuple[NamedOwner, ...] = ()


class Workload(Object, frozen=True):
    """A ReplicaSet, ReplicationController, StatefulSet, DaemonSet or Job."""

    metadata: _WorkloadMeta = _WorkloadMeta()
    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()

    @property
    def deployment(self) -> str:
        return next((owner.name for owner in self.metadata.owner_references if owner.kind == "Deployment"), "")

    def lacks_pods(self) -> bool:
        if self.spec.replicas is not None:
            return self.status.replicas < self.spec.replicas
        if self.status.desired_number_scheduled is not None:
            # Older controller managers write no status while a DaemonSet's pods are refused.
            stale = self.status.observed_generation < self.metadata.generation
            return stale or self.status.current_number_scheduled < self.status.desired_number_scheduled
        ended = any(c.type in ("Complete", "Failed") and c.status == "True" for c in self.status.conditions)
        return not (ended or self.spec.suspend or self.status.active)
