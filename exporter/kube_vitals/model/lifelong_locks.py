"""A leader-for-life lock is an empty ConfigMap whose one owner is the leader's pod. It ends with that pod."""

from typing import Self

from msgspec import field

from kube_vitals.model.objects import FullMeta, FullObject, Owner
from kube_vitals.model.records import Marked


class NamedOwner(Owner, frozen=True):
    name: str = ""
    api_version: str = ""


class OwnedMeta(FullMeta, frozen=True):
    owner_references: tuple[NamedOwner, ...] = ()


class OwnedObject(FullObject, frozen=True):
    metadata: OwnedMeta = field(default_factory=OwnedMeta)


class LifelongLock(Marked):
    """It is kept in the ConfigMaps' cache, where to the other signals it is neither terminating nor a lock."""

    pod: NamedOwner

    @classmethod
    def of(cls, meta: OwnedMeta) -> Self | None:
        if [owner.kind for owner in meta.owner_references] != ["Pod"] or meta.ignored:
            return None
        # Metadata shows that there is no data only by the managed fields. Without them, go by the usual name.
        empty = not meta.writers('"f:data"', '"f:binaryData"') if meta.managed_fields else meta.name.endswith("lock")
        if not empty:
            return None
        lock = cls(None, None)
        lock.pod = meta.owner_references[0]
        return lock
