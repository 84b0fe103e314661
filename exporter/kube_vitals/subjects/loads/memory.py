"""What each controller was seen to load, and the memory that this needs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType
from kube_vitals.settings import Settings
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.load_memory import MemoryRange, memory_needed
from kube_vitals.subjects.controllers.workloads import WorkloadId
from kube_vitals.subjects.loads import kinds
from kube_vitals.subjects.loads.attempts import Attempt
from kube_vitals.subjects.loads.state import LoadSignal


class TypeLoad(NamedTuple):
    type: ResourceType
    # Its size now, which is what the next start will load.
    stored_bytes: float
    streaming: bool
    seconds: float
    # Whether the load was completed by a process that still runs.
    synced: bool


class ControllerLoad(NamedTuple):
    controller: Controller
    # The largest first.
    types: list[TypeLoad]

    @property
    def held(self) -> list[TypeLoad]:
        return [load for load in self.types if load.synced]

    def is_tight(self, settings: Settings) -> bool:
        limit, share = self.controller.memory_limit, kinds.CONTROLLER_MEMORY_TIGHT.limit(settings, "limitShare")
        return bool(self.held and limit and sum(needed_for(self.held)) / 2 > share * limit)


def needed_for(loads: Sequence[TypeLoad]) -> MemoryRange:
    """Informers load side by side, so their peaks add up."""
    idle = memory_needed(0)
    ranges = [memory_needed(load.stored_bytes, load.streaming) for load in loads]
    return MemoryRange(
        idle.low + sum(each.low - idle.low for each in ranges),
        idle.high + sum(each.high - idle.high for each in ranges),
    )


def controller_loads(signal: LoadSignal, sizes: Mapping[ResourceType, float]) -> list[ControllerLoad]:
    """Only loads of a whole type count, and only those that can be tied to one workload."""
    found: dict[WorkloadId, tuple[Controller, dict[ResourceType, TypeLoad]]] = {}

    def add(attempt: Attempt, stored_then: float | None, *, synced: bool) -> None:
        user, type_, namespace = attempt.request.collection
        workloads = {life.workload for life in attempt.lives}
        owners = [one for one in signal.accounts.controllers(user) if {one.workload} == workloads]
        if namespace or not owners or not sizes.get(type_):
            return
        # Selectors cannot be seen. But a controller that lived through a load far too large for it must use one.
        limit = owners[0].memory_limit
        if synced and limit and memory_needed(stored_then or sizes[type_], attempt.streaming).low > limit:
            return
        load = TypeLoad(type_, sizes[type_], attempt.streaming, attempt.seconds, synced)
        found.setdefault(owners[0].workload, (owners[0], {}))[1][type_] = load

    for struggle in signal.struggles().values():
        for attempt in struggle.unfinished:
            add(attempt, None, synced=False)
    for sync in signal.syncs():
        add(sync.attempt, sync.stored_bytes, synced=True)
    return [
        ControllerLoad(controller, sorted(loads.values(), key=lambda load: -load.stored_bytes))
        for controller, loads in found.values()
    ]
