"""What goes with the objects that a step deletes.

A namespace takes all that is in it, a CRD all of its type, and the garbage collector whatever has no owner left. An
object with a finalizer stays until it is released, and so do the objects that only it keeps.
"""

from collections import Counter
from collections.abc import Iterable

from kube_vitals.impact.inventory import Hold, Inventory
from kube_vitals.model.resources import CRDS, NAMESPACES, ObjectRef, ResourceType

_STAYS, _HELD, _GONE = range(3)


class Removal:
    def __init__(self, inventory: Inventory, deleted: Iterable[ObjectRef]) -> None:
        self.named = frozenset(deleted)
        self.namespaces: set[str] = set()
        self.types: set[ResourceType] = set()
        # The rows that are being deleted, and wait for their finalizers.
        self.waiting: dict[Hold, list[int]] = {}
        self.released: Counter[Hold] = Counter()
        self._inventory = inventory
        self._state = bytearray(len(inventory.uids) if self.named else 0)
        self._owners = inventory.owner_uids() if self.named else set()
        self._gone_owners: set[int] = set()
        self._containers = {
            row: ref for ref, row in inventory.rows.items() if self.named and ref.type in (NAMESPACES, CRDS)
        }
        for ref in self.named:
            if (row := inventory.rows.get(ref)) is not None:
                self._delete(row)
        self._spread()

    def deletes(self, ref: ObjectRef) -> bool:
        """Whether its deletion begins."""
        if ref in self.named or ref.namespace in self.namespaces or ref.type in self.types:
            return True
        return self._state_of(ref) != _STAYS

    def takes(self, ref: ObjectRef) -> bool:
        """Whether it is really gone."""
        return self.deletes(ref) and self._state_of(ref) != _HELD

    def release(self, holds: Iterable[Hold]) -> None:
        for hold in holds:
            for row in self.waiting.pop(hold):
                self.released[hold] += 1
                self._finish(row)
        self._spread()

    def with_living_owners(self) -> list[ObjectRef]:
        """Of the objects that the step names."""
        named = {row: ref for ref in self.named if (row := self._inventory.rows.get(ref)) is not None}
        dependents = self._inventory.dependents() if named else ()
        return [named[row] for row, owners in dependents if row in named and not self._gone_owners.issuperset(owners)]

    def counts(self) -> Counter[ResourceType]:
        """How many objects of each type are deleted."""
        inventory = self._inventory
        return Counter(inventory.places[inventory.place_of[row]][0] for row, state in enumerate(self._state) if state)

    def _state_of(self, ref: ObjectRef) -> int:
        row = self._inventory.rows.get(ref) if self.named else None
        return _STAYS if row is None else self._state[row]

    def _spread(self) -> None:
        inventory, state, known = self._inventory, self._state, (0, 0, 0)
        while known != (now := (len(self._gone_owners), len(self.namespaces), len(self.types))):
            if known[1:] != now[1:]:
                doomed = [type_ in self.types or space in self.namespaces for type_, space in inventory.places]
                for row, place in enumerate(inventory.place_of):
                    if doomed[place]:
                        self._delete(row)
            for row, owners in inventory.dependents() if self._gone_owners else ():
                if state[row] == _STAYS and self._gone_owners.issuperset(owners):
                    self._delete(row)
            known = now

    def _delete(self, row: int) -> None:
        if self._state[row] != _STAYS:
            return
        if container := self._containers.get(row):
            if container.type == NAMESPACES:
                self.namespaces.add(container.name)
            else:
                self.types.add(ResourceType.parse(container.name))
        if hold := self._inventory.hold_of(row):
            self._state[row] = _HELD
            self.waiting.setdefault(hold, []).append(row)
        else:
            self._finish(row)

    def _finish(self, row: int) -> None:
        self._state[row] = _GONE
        if (uid := self._inventory.uids[row]) in self._owners:
            self._gone_owners.add(uid)
