"""What a forecast is made of."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap
from kube_vitals.model.resources import ObjectRef, ResourceType

# No finding has this kind: a drain that waits is no fault of the cluster.
DRAIN_BLOCKED = "drain_blocked"


class Stage(IntEnum):
    """The safe order. Objects go while their operator and its webhooks still work, and these go before their server."""

    REPAIR = 1
    OBJECTS = 2
    CALLERS = 3
    CONTROLLERS = 4


class Precaution(NamedTuple):
    stage: Stage
    words: str
    # The arguments of the kubectl commands that do it. Empty where no command can be given.
    commands: tuple[tuple[str, ...], ...] = ()


class Effect(NamedTuple):
    # That of the finding which would appear.
    kind: str
    object: ObjectRef
    summary: str
    # False if it heals when a pod is replaced.
    lasting: bool
    # True if it rests on a guess or a race.
    likely: bool = False
    objects: int = 1
    first: tuple[Precaution, ...] = ()
    # Whether another effect's summary says this already.
    implied: bool = False


class Note(NamedTuple):
    words: str


# A gap makes the whole forecast unsure.
Sign = Effect | Gap | Note


class Forecast(NamedTuple):
    title: str
    effects: Sequence[Effect] = ()
    first: Sequence[Precaution] = ()
    not_covered: Sequence[Gap] = ()
    # False if something that was not seen could break as well.
    sure: bool = True
    notes: Sequence[str] = ()
    # How many objects of each type the step deletes, and which types go altogether.
    deletes: Sequence[tuple[ResourceType, int]] = ()
    dropped_types: frozenset[ResourceType] = frozenset()
    # For a weak point, the workload or node.
    without: ObjectRef | None = None

    @property
    def lasting(self) -> bool:
        return any(effect.lasting for effect in self.effects)


class Answer(NamedTuple):
    # One for a step, and one for each weak point otherwise. None at all where the cluster could not be read.
    forecasts: Sequence[Forecast]
    not_covered: Sequence[Gap]
    of_a_step: bool

    @property
    def status(self) -> int:
        if any(forecast.lasting for forecast in self.forecasts):
            return 1
        return 2 if self.not_covered else 0
