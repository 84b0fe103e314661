"""What the subjects' watches are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kube_vitals.engine.vitals import Vitals
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.codecs import MetadataCodec
from kube_vitals.kube.informer import Observer
from kube_vitals.kube.pacing import Gate
from kube_vitals.kube.tasks import Tasks
from kube_vitals.model.resources import ResourceType


class Share(NamedTuple):
    """How another subject shares a type's metadata watch. Its codec keeps what the plain one does."""

    codec: MetadataCodec
    observers: Sequence[Observer] = ()


@dataclass(frozen=True)
class Context:
    """What every watch works with."""

    client: ApiClient
    vitals: Vitals
    # Two gates, so that leases and webhooks never queue behind hundreds of types.
    type_gate: Gate = field(default_factory=Gate)
    signal_gate: Gate = field(default_factory=Gate)
    crd_observers: list[Observer] = field(default_factory=list)
    # Each is asked, when a type's metadata watch starts, whether it wants to share it.
    sharers: list[Callable[[ResourceType], Share | None]] = field(default_factory=list)
    # Each is asked for an observer of a type, whoever watches that type.
    observers: list[Callable[[ResourceType], Observer | None]] = field(default_factory=list)

    def observers_of(self, type_: ResourceType) -> list[Observer]:
        return [observer for make in self.observers if (observer := make(type_))]

    def tasks(self) -> Tasks[Any]:
        return Tasks(self.vitals.task_crashes)
