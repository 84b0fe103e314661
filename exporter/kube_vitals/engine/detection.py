"""What detectors and linkers are given, and what they yield."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from kube_vitals.engine.commands import Kubectl
from kube_vitals.engine.findings import AlertSubject, ControllerRef
from kube_vitals.engine.kind import Kind, Severity
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.builtin_types import CLUSTER_SCOPED, NAMESPACED
from kube_vitals.model.resources import ObjectRef

T = TypeVar("T")
_BUILT_IN = NAMESPACED | CLUSTER_SCOPED


class Words(NamedTuple):
    """All but the evidence also goes into alerts' labels: no quoted message there, and no age or count that ticks.

    In the evidence, and in a `Remark`, a message from the cluster is marked with `text.quoted`.
    """

    summary: str
    # A read-only command.
    next_step: str
    evidence: Sequence[str] = ()
    advice: str = ""


@dataclass(eq=False, slots=True)
class Detection(Generic[T]):
    """A finding before it has causes. All times are Unix times."""

    kind: Kind
    object: ObjectRef
    # What linkers need to know of it. They look detections up by this value's class.
    about: T
    # Called only if it is shown: a sick cluster has far more detections than room.
    words: Callable[[], Words]
    since: float | None = None
    # Where `since` is not the true start: the earliest and the latest that it can have begun.
    earliest: float | None = None
    latest: float | None = None
    # With the kind, these two make its id. The subject is the object, unless that only stands for many.
    subject: ObjectRef | None = None
    qualifier: str = ""
    # What people call it, where that is not its object's name.
    called: str = ""
    # The incident's name if it is a root, where that is not its subject's: what one person would fix.
    group: str = ""
    # Not worth reporting unless a link brings it in.
    latent: bool = False
    # Whether its subject is a required one, and so pages.
    required: bool = False
    objects: int = 1
    alerted: Sequence[AlertSubject] = ()
    # The alerts of notes that are no separate news beside this finding.
    explains: Sequence[AlertSubject] = ()

    @property
    def key(self) -> tuple[str, ObjectRef, str]:
        return self.kind.name, self.subject or self.object, self.qualifier

    @property
    def reported(self) -> bool:
        return not (self.latent or self.kind.only_as_cause)

    @property
    def severity(self) -> Severity:
        return "info" if self.latent else "critical" if self.required else self.kind.severity

    @property
    def alert(self) -> str | None:
        return None if self.latent else self.kind.page if self.required else self.kind.alert

    @property
    def began_after(self) -> float | None:
        if self.earliest is not None:
            return self.earliest
        return None if self.kind.timed_by_sight else self.since

    @property
    def began_by(self) -> float | None:
        return self.since if self.latest is None else self.latest


def incident_name(subject: ObjectRef) -> str:
    """Such as deployments/shop/web. Only a custom type needs its group to be told from others."""
    type_ = subject.resource if subject.type in _BUILT_IN else str(subject.type)
    return "/".join(filter(None, (type_, subject.namespace, subject.name)))


class Link(NamedTuple):
    """Certain where the API says so. Likely where there is one candidate, and the evidence is particular to it."""

    cause: Detection[Any]
    effect: Detection[Any]
    why: str
    likely: bool = False
    # The effect waits for an object to go. That object held it from the start, whenever its own deletion began.
    cascade: bool = False
    # A latent effect is reported whenever this cause is.
    reveals: bool = False


class Remark(NamedTuple):
    """One more line of evidence: whatever is too weak for a link."""

    about: Detection[Any]
    line: str


class Ownership(NamedTuple):
    about: Detection[Any]
    controller: ControllerRef


class Note(NamedTuple):
    """Worth knowing, but nothing is failing."""

    text: str
    # Where it raises an alert: the subject, and the alert's words.
    alert: AlertSubject | None = None
    summary: str = ""
    advice: str = ""
    next_step: str = ""


class Survey:
    """One evaluation: the state that it reads and, for linkers, all that was detected."""

    def __init__(self, vitals: Vitals) -> None:
        self.vitals = vitals
        self.of, self.get = vitals.of, vitals.get
        self.settings = vitals.settings
        self.now = vitals.clock.now()
        self.kubectl = Kubectl(vitals.settings)
        self._by_class: dict[type, list[Detection[Any]]] = defaultdict(list)
        self._indexes: dict[Callable[[Survey], Any], Any] = {}

    def once(self, build: Callable[["Survey"], T]) -> T:
        """The result of `build`, which runs at most once in an evaluation."""
        if build not in self._indexes:
            self._indexes[build] = build(self)
        result: T = self._indexes[build]
        return result

    def detected(self, about: type[T]) -> Sequence[Detection[T]]:
        """In the order of their keys."""
        return self._by_class[about]

    def end(self) -> None:
        """Detections refer back to the survey, so without this they would wait for the garbage collector."""
        self._by_class.clear()
        self._indexes.clear()

    def close_detection(self, detections: Iterable[Detection[Any]]) -> None:
        for detection in detections:
            self._by_class[type(detection.about)].append(detection)


Detector = Callable[[Survey], Iterable[Detection[Any] | Note]]
Linker = Callable[[Survey], Iterable[Link | Remark | Ownership | Note]]
