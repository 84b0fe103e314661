from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from kube_vitals.inputs.taps import Tap
from kube_vitals.inputs.tasks import Tasks
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.pacing import Gate
from kube_vitals.model.resources import ResourceType
from kube_vitals.signals.vitals import Vitals


@dataclass(frozen=True)
class Context:
    """What every input works with."""

    client: ApiClient
    vitals: Vitals
    # Two gates, so that leases and webhooks never queue behind hundreds of types.
    type_gate: Gate = field(default_factory=Gate)
    signal_gate: Gate = field(default_factory=Gate)
    # Each is called when any CRD changes.
    crd_listeners: list[Callable[[], None]] = field(default_factory=list)
    # Each is asked, when a type's metadata watch starts, whether it wants to share it.
    taps: list[Callable[[ResourceType], Tap | None]] = field(default_factory=list)

    def tasks(self) -> Tasks[Any]:
        return Tasks(self.vitals.task_crashes)
