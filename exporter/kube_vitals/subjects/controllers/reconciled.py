"""A custom object as its controller left it. Its parts can have any shape."""

import re
from datetime import datetime
from typing import Any

from msgspec import field

from kube_vitals.model.ignoring import IGNORE_ANNOTATION, is_ignored
from kube_vitals.model.objects import ManagedFields, Owner, Schema

# How objects are shared out between controllers of one type.
_CLASS_KEY = re.compile(r"(class(name|ref)?|controller([-_]?(name|id))?|shard(ing)?(/key)?)$", re.IGNORECASE)


class ReconciledMeta(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[Owner, ...] = ()
    managed_fields: tuple[ManagedFields, ...] = ()


class ReconciledObject(Schema, frozen=True):
    metadata: ReconciledMeta = field(default_factory=ReconciledMeta)
    spec: object = None
    status: object = None

    @property
    def conditions(self) -> list[dict[str, Any]]:
        listed = self.status.get("conditions") if isinstance(self.status, dict) else None
        return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []

    @property
    def is_set_aside(self) -> bool:
        """Whether its controller is meant to leave it alone, or nobody cares."""
        suspended = isinstance(self.spec, dict) and any(self.spec.get(name) is True for name in ("suspend", "paused"))
        ignored = is_ignored(self.metadata.annotations.get(IGNORE_ANNOTATION, ""))
        return suspended or ignored or self.metadata.deletion_timestamp is not None

    @property
    def lags(self) -> bool:
        """Whether it has no status, or one from before its last change."""
        parts = [self.status, *self.conditions] if isinstance(self.status, dict) else []
        observed = [number for part in parts if isinstance(number := part.get("observedGeneration"), int)]
        return not self.status or max(observed, default=self.metadata.generation) < self.metadata.generation

    @property
    def class_(self) -> int:
        """A hash of whatever says which controller is meant for it."""
        parts = self.metadata.labels, self.metadata.annotations, self.spec if isinstance(self.spec, dict) else {}
        return hash(frozenset(repr(pair) for part in parts for pair in part.items() if _CLASS_KEY.search(pair[0])))
