"""What an informer knows, in the form that signals read."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from kube_vitals.model.ignoring import Ignore
from kube_vitals.model.sync import Reason, SyncState

T = TypeVar("T")
# (namespace, name)
Key = tuple[str, str]

# A type that never answers must not hold up readiness.
_STALLED_AFTER = 5.0


@dataclass(eq=False)
class Cache(Generic[T]):
    """Written by one informer. `items` holds only the objects that its codec chose to keep."""

    items: dict[Key, T] = field(default_factory=dict)
    sync: SyncState = field(default_factory=SyncState)
    # All objects, kept or not.
    objects: int = 0
    # Those that are annotated to be ignored, kept or not. One whose date has passed is left out.
    ignores: dict[Key, Ignore] = field(default_factory=dict)
    # Whether objects were left out at the cap.
    overflowed: bool = False
    # Monotonic time at which the first sync last made progress; None while it waits for its turn.
    progress_at: float | None = None

    @property
    def synced(self) -> bool:
        return self.sync.synced

    @property
    def forbidden(self) -> bool:
        return self.sync.failure is not None and self.sync.failure.reason is Reason.FORBIDDEN

    def settled(self, now: float) -> bool:
        """Whether the first sync has ended, failed or stalled."""
        stalled = self.progress_at is not None and now - self.progress_at > _STALLED_AFTER
        return bool(self.sync.syncs or self.sync.failures or stalled)
