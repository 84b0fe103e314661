"""What an object's conditions and Warning Events say of its last reconciliation.

Not being ready is no failure: an object may be provisioning, idle, or waiting for its pods. So a condition counts only
if it is about reconciling, and speaks of an error. `Available` and `Succeeded` are about the user's own program.
"""

import re
import sys
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

import msgspec

from kube_vitals.model import text
from kube_vitals.model.dated import unix
from kube_vitals.model.events import Event, EventSeries
from kube_vitals.model.objects import FullMeta, ManagedFields, Schema
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.known_failures import recognise
from kube_vitals.subjects.controllers.reconciled import ReconciledMeta, ReconciledObject

_GOOD_WHEN_TRUE = ("Synced", "Reconciled", "Ready")
_BAD_WHEN_TRUE = re.compile(r"(Degraded|Stalled|\w*Error)$")
_ERROR = re.compile(
    r"fail|err(or|[A-Z])|invalid|denied|forbidden|unauthori[sz]ed|unauthenticated|expired|refused|timed? ?out|"
    r"unreachable|unable to|cannot|could ?not|throttl",
    re.IGNORECASE,
)
_UNDER_WAY = re.compile(r"ing$|Progress|Pending|Wait|Depend|Suspend|Paused|Stopped|Hibernat|NoTraffic")
_REASON = re.compile(r"[A-Za-z][\w.-]{0,62}", re.ASCII)
_NAME = r"[a-z0-9][-a-z0-9.]{0,252}"
_REFUSAL = re.compile(
    rf'User "(?P<user>system:serviceaccount:{_NAME}:{_NAME})" cannot (?P<verb>[a-z]{{3,16}}) '
    rf'resource "(?P<resource>{_NAME}(?:/[a-z]{{1,30}})?)" in API group "(?P<group>{_NAME})?"'
    rf'(?: in the namespace "(?P<namespace>{_NAME})")?'
)
_SEARCHED_CHARACTERS = 4000
_KEPT_CHARACTERS = 240
# A first reconciliation is written within this long of the creation.
_AT_CREATION = 30


class Fault(NamedTuple):
    """What an error says that the controller lacks. Anyone can write an error, so this is checked before it is told."""

    type: ResourceType
    # These three are empty where the type is not served.
    verb: str = ""
    namespace: str = ""
    user: str = ""

    @classmethod
    def named_in(cls, message: str) -> Self | None:
        message = message[:_SEARCHED_CHARACTERS].replace('\\"', '"')
        if found := _REFUSAL.search(message):
            type_ = ResourceType(found["group"] or "", found["resource"])
            return cls(type_, found["verb"], found["namespace"] or "", found["user"])
        known = recognise(message)
        return cls(known.type) if known and known.type and known.reason == "missing_type" else None


class Complaint(NamedTuple):
    """A failing condition, or a Warning Event."""

    # A word that is safe in a sentence, or empty.
    reason: str
    # Such as "Ready=False".
    heading: str
    message: str
    since: float
    fault: Fault | None
    is_error: bool

    @classmethod
    def of(cls, heading: str, reason: str, message: str, since: float) -> Self:
        is_error = _ERROR.search(reason) or _ERROR.search(message, 0, _SEARCHED_CHARACTERS)
        word = sys.intern(reason) if _REASON.fullmatch(reason) else ""
        kept = text.shortened(message, _KEPT_CHARACTERS)
        return cls(word, sys.intern(heading), kept, since, Fault.named_in(message), bool(is_error))


class Marks(NamedTuple):
    """What tells whose an object is."""

    status_manager: str
    finalizers: tuple[str, ...]


class Outcome(NamedTuple):
    marks: Marks
    # Whether a condition says how its reconciliation went. Events then cannot overrule it.
    has_verdict: bool = False
    complaint: Complaint | None = None
    # Whether it has complained since its creation, which may be the way in which its type starts.
    never_worked: bool = False
    # Its owner's uid. The children of one owner share their mistakes.
    owner: str = ""

    @classmethod
    def of(cls, found: ReconciledObject) -> "Outcome | None":
        meta = found.metadata
        if found.is_set_aside:
            return None
        writers = (entry for entry in meta.managed_fields if b'"f:conditions"' in bytes(entry.fields_v1))
        marks = Marks(
            max(writers, key=lambda entry: unix(entry.time) or 0, default=ManagedFields()).manager, meta.finalizers
        )
        conditions = [each for each in map(_Condition.of, found.conditions) if each and each.is_about_reconciling]
        complaints = [complaint for each in conditions if (complaint := each.complaint(meta))]
        if not complaints:
            return _shared(cls(marks, bool(conditions)))
        worst = min(complaints, key=lambda each: (each.fault is None, not each.is_error, each.heading == "Ready=False"))
        never_worked = worst.since - (unix(meta.creation_timestamp) or 0) < _AT_CREATION
        return cls(
            _shared(cls(marks)).marks, True, worst, never_worked, next((o.uid for o in meta.owner_references), "")
        )


@lru_cache(1024)
def _shared(outcome: Outcome) -> Outcome:
    return outcome


class _Condition(Schema, frozen=True):
    type: str
    status: str
    reason: str | None = None
    message: str | None = None
    last_transition_time: datetime | None = None

    @classmethod
    def of(cls, entry: dict[str, Any]) -> Self | None:
        try:
            return msgspec.convert(entry, cls)
        except msgspec.ValidationError:
            return None

    @property
    def is_about_reconciling(self) -> bool:
        return self.type in _GOOD_WHEN_TRUE or bool(_REASON.fullmatch(self.type) and _BAD_WHEN_TRUE.match(self.type))

    def complaint(self, meta: ReconciledMeta) -> Complaint | None:
        if self.status != ("False" if self.type in _GOOD_WHEN_TRUE else "True"):
            return None
        reason, since = self.reason or "", unix(self.last_transition_time) or unix(meta.creation_timestamp) or 0
        complaint = Complaint.of(f"{self.type}={self.status}", reason, self.message or "", since)
        return None if _UNDER_WAY.search(reason) and not _ERROR.search(reason) and not complaint.fault else complaint


class _Source(Schema, frozen=True):
    component: str = ""


class _Series(EventSeries, frozen=True):
    count: int = 0


class WarningEvent(Event, frozen=True):
    metadata: FullMeta = msgspec.field(default_factory=FullMeta)
    source: _Source = _Source()
    reporting_component: str = ""
    count: int = 0
    series: _Series | None = None

    @property
    def reporters(self) -> tuple[str, ...]:
        names = self.reporting_component, self.source.component, *(e.manager for e in self.metadata.managed_fields[:1])
        return tuple(dict.fromkeys(sys.intern(name[:128]) for name in names if name))
