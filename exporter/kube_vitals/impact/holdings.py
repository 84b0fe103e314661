"""How many live objects carry each controller's finalizers, as last counted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from kube_vitals.engine.signal import Signal
from kube_vitals.impact.inventory import Hold
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.resources import CONFIG_MAPS, PODS, SECRETS, ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.rights import UPDATE
from kube_vitals.subjects.controllers.state import ControllerSignal

# These are the bulk of a cluster, and seldom carry an operator's finalizer.
NEVER_COUNTED = (PODS, CONFIG_MAPS, SECRETS)
_MOST_OF_A_BUILT_IN_TYPE = 5000
Held = Counter[tuple[ResourceType, str]]


class HoldingSignal(Signal):
    def __init__(self, controllers: ControllerSignal) -> None:
        self.controllers = controllers
        self.holds: dict[ResourceType, list[Hold]] = {}

    def worth_counting(self) -> Iterator[tuple[ResourceType, int]]:
        """The watched types that some controller's role is meant for, each with its number of objects."""
        everyone = self.controllers.controllers()
        groups = {group for one in everyone for group in one.rights.groups}
        for type_, caches in self.controllers.types.caches.items():
            objects = sum(cache.objects for cache in caches)
            if not objects or type_.group not in groups or type_ in NEVER_COUNTED:
                continue
            parts = [type_._replace(resource=type_.resource + part) for part in ("/finalizers", "/status")]
            if is_custom(type_) or (
                objects <= _MOST_OF_A_BUILT_IN_TYPE
                and any(one.rights.spells_out(UPDATE, part) for one in everyone for part in parts)
            ):
                yield type_, objects

    def by_controller(self) -> Mapping[Controller, Held]:
        """Counts by (type, finalizer)."""
        ownership, found = self.controllers.directory.ownership, defaultdict[Controller, Held](Counter)
        for hold in (hold for holds in self.holds.values() for hold in holds):
            for finalizer in hold.finalizers:
                if owner := ownership.of_finalizer(hold.type, hold.sample, finalizer):
                    found[owner.controller][hold.type, finalizer] += hold.objects
        return dict(found)
