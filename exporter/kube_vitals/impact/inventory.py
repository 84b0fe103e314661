"""Every object of the cluster, at about 20 bytes each: its type, its namespace, its owners and what holds it.

Objects are rows of arrays, and uids are hashes. Only the objects that something needs keep their names.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from kube_vitals.model.cache import Key
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import CRDS, NAMESPACES, ObjectRef, ResourceType
from kube_vitals.subjects.controllers.ownership import CONTROLLER_MANAGERS_OWN

MOST_NAMES = 10
# Some finalizers embed their object's name. Past this many holds, such objects count with others of their namespace.
_MOST_HOLDS = 10_000
_KUBERNETES_OWN = CONTROLLER_MANAGERS_OWN | {"customresourcecleanup.apiextensions.k8s.io"}


@dataclass(eq=False, slots=True)
class Hold:
    """The objects of one type and namespace that carry the same finalizers, from the same writers."""

    type: ResourceType
    # One of them, as if it were being deleted.
    sample: Terminating
    objects: int = 0
    # Of the first few.
    names: list[str] = field(default_factory=list)

    @property
    def namespace(self) -> str:
        return self.sample.namespace

    @property
    def finalizers(self) -> list[str]:
        return operators_finalizers(self.sample.finalizers)


def operators_finalizers(finalizers: Iterable[str]) -> list[str]:
    return [name for name in finalizers if name not in _KUBERNETES_OWN]


class Inventory:
    def __init__(self, needed: Iterable[ObjectRef] = ()) -> None:
        # The rows of the objects that keep their names: the needed ones, namespaces and CRDs.
        self.rows: dict[ObjectRef, int] = {}
        self.holds: list[Hold] = []
        self.uids = array("q")
        # Each row's index into `places`.
        self.place_of = array("I")
        self.places: list[tuple[ResourceType, str]] = []
        self._hold_of = array("i")
        self._owned, self._owners = array("I"), array("q")
        self._needed: dict[ResourceType, set[Key]] = {}
        self._places: dict[ResourceType, dict[str, int]] = {}
        self._holds: dict[Hashable, int] = {}
        self._last_hold: dict[int, int] = {}
        for ref in needed:
            self._needed.setdefault(ref.type, set()).add((ref.namespace, ref.name))

    def add(self, type_: ResourceType, key: Key, uid: str, owners: Iterable[str] = (), *, named: bool = False) -> None:
        row, places = len(self.uids), self._places.setdefault(type_, {})
        if (place := places.get(key[0])) is None:
            place = places[key[0]] = len(self.places)
            self.places.append((type_, key[0]))
        self.uids.append(hash(uid))
        self.place_of.append(place)
        self._hold_of.append(-1)
        for owner in owners:
            self._owned.append(row)
            self._owners.append(hash(owner))
        if named or key in self._needed.get(type_, ()) or type_ in (NAMESPACES, CRDS):
            self.rows[type_.ref(*key)] = row

    def hold_last(self, name: str, likeness: Hashable, describe: Callable[[], Terminating | None]) -> None:
        """The object that was added last has finalizers. It is described only if it is the first of its `likeness`."""
        place = self.place_of[-1]
        index = self._holds.get((place, likeness))
        if index is None and len(self.holds) >= _MOST_HOLDS:
            index = self._last_hold.get(place)
        if index is None:
            if (sample := describe()) is None:
                return
            index = self._holds[place, likeness] = self._last_hold[place] = len(self.holds)
            self.holds.append(Hold(self.places[place][0], sample))
        hold, self._hold_of[-1] = self.holds[index], index
        hold.objects += 1
        if hold.objects <= MOST_NAMES:
            hold.names.append(name)

    def hold_of(self, row: int) -> Hold | None:
        return self.holds[index] if (index := self._hold_of[row]) >= 0 else None

    def dependents(self) -> Iterator[tuple[int, Sequence[int]]]:
        """Each row that has owners, with their uids."""
        for row, edges in groupby(zip(self._owned, self._owners, strict=True), lambda edge: edge[0]):
            yield row, [owner for _, owner in edges]

    def owner_uids(self) -> set[int]:
        return set(self._owners)

    def counts(self) -> dict[tuple[ResourceType, str], int]:
        return {self.places[place]: number for place, number in Counter(self.place_of).items()}
