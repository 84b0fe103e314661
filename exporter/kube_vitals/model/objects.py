"""The parts of API objects that the exporter reads. Whatever is not declared here is skipped while decoding."""

from datetime import datetime

from msgspec import Raw, Struct, field

from kube_vitals.model.ignoring import IGNORE_ANNOTATION, is_ignored

LEADER_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
INITIAL_EVENTS_END_ANNOTATION = "k8s.io/initial-events-end"


class Schema(Struct, rename="camel", frozen=True, gc=False):
    pass


class Annotations(Schema, frozen=True):
    ignore: str = field(name=IGNORE_ANNOTATION, default="")
    leader: str = field(name=LEADER_ANNOTATION, default="")
    initial_events_end: str = field(name=INITIAL_EVENTS_END_ANNOTATION, default="")


class Meta(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    annotations: Annotations = Annotations()

    @property
    def ignored(self) -> bool:
        return is_ignored(self.annotations.ignore)


class Object(Schema, frozen=True):
    metadata: Meta = Meta()


class Owner(Schema, frozen=True):
    kind: str = ""
    uid: str = ""


class ManagedFields(Schema, frozen=True):
    manager: str = ""
    time: datetime | None = None
    # Undecoded, and a view of the whole response: never keep one.
    fields_v1: Raw = field(default_factory=Raw)


class FullMeta(Meta, frozen=True):
    uid: str = ""
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = field(default_factory=dict)
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[Owner, ...] = ()
    managed_fields: tuple[ManagedFields, ...] = ()

    def writers(self, *fields: str) -> list[ManagedFields]:
        """The entries that own any of `fields`, each spelt as a quoted key of fieldsV1."""
        keys = [name.encode() for name in fields]
        return [entry for entry in self.managed_fields if any(key in bytes(entry.fields_v1) for key in keys)]


class FullObject(Object, frozen=True):
    metadata: FullMeta = field(default_factory=FullMeta)


class LeaseSpec(Schema, frozen=True):
    holder_identity: str | None = None
    lease_duration_seconds: int | None = None
    acquire_time: datetime | None = None
    renew_time: datetime | None = None
    lease_transitions: int | None = None
    strategy: str | None = None


class Lease(FullObject, frozen=True):
    spec: LeaseSpec = LeaseSpec()


class Condition(Schema, frozen=True):
    type: str = ""
    status: str = ""
    message: str = ""


class NamespaceSpec(Schema, frozen=True):
    finalizers: tuple[str, ...] = ()


class NamespaceStatus(Schema, frozen=True):
    conditions: tuple[Condition, ...] = ()


class Namespace(FullObject, frozen=True):
    spec: NamespaceSpec = NamespaceSpec()
    status: NamespaceStatus = NamespaceStatus()


class Requirement(Schema, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class Selector(Schema, frozen=True):
    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: tuple[Requirement, ...] = ()
