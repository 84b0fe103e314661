"""Metadata with its times and writers."""

from datetime import datetime
from typing import NamedTuple

from msgspec import field

from kube_vitals.model.ignoring import IGNORE_ANNOTATION
from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.objects import ManagedFields, Schema

CONTROLLER_ANNOTATION = "kube-vitals/controller"


class Markers(Schema, frozen=True):
    ignore: str = field(name=IGNORE_ANNOTATION, default="")
    controller: str = field(name=CONTROLLER_ANNOTATION, default="")
    revision: str = field(name="deployment.kubernetes.io/revision", default="")


class DatedMeta(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: Markers = Markers()
    owner_references: tuple[NamedOwner, ...] = ()
    managed_fields: tuple[ManagedFields, ...] = ()


class DatedObject(Schema, frozen=True):
    metadata: DatedMeta = field(default_factory=DatedMeta)


class Writes(NamedTuple):
    """Who wrote which parts of an object, and when."""

    created: float
    generation: int
    # Whether it is gone or on its way.
    deleted: bool
    # (field manager, Unix time, fieldsV1)
    entries: list[tuple[str, float, bytes]]
    owner: NamedOwner | None = None


def unix(time: datetime | None) -> float | None:
    """The kubelet writes the epoch as the start of a container that never ran."""
    return time.timestamp() if time and time.year > 1970 else None
