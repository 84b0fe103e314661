"""What is kept of terminating objects and leader locks, once the response they came in is gone.

Which records are locks: client-go and the Java client write every field. Coordinated election has a strategy and no
acquireTime. The Python client has no leaseTransitions, so its Lease counts once renewed for a second, and its legacy
lock has local times. fabric8's legacy lock has leaseDuration ("PT15S" or 15.000000000), and its release removes the
holder. kubert's release leaves only leaseTransitions. Heartbeats, API server identities, empty records, presence
markers (named after their holder) and mutexes are no locks.
"""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple, Self, TypeVar

import msgspec

from kube_vitals.model.objects import LEADER_ANNOTATION, FullMeta, Lease, ManagedFields, Namespace
from kube_vitals.model.text import printable, shortened

T = TypeVar("T")
Labels = tuple[tuple[str, str], ...]

NODE_LEASE_NAMESPACE = "kube-node-lease"
# The field managers of electors that renew on a schedule, however long each renewal takes.
_FIXED_RATE_MANAGERS = ("fabric8", "kubert")
_USUAL_DURATION = 15
_BLOCKING_CONDITIONS = {
    "NamespaceDeletionDiscoveryFailure": "discovery",
    "NamespaceDeletionGroupVersionParsingFailure": "discovery",
    "NamespaceDeletionContentFailure": "content_failure",
    "NamespaceContentRemaining": "content_remaining",
    "NamespaceFinalizersRemaining": "finalizers_remaining",
}


@lru_cache(1024)
def _shared(value: T) -> T:
    """The objects of a mass teardown have the same labels, finalizers and owners: keep one copy."""
    return value


class _Parts(msgspec.Struct):
    spec: msgspec.Raw = msgspec.field(name="f:spec", default_factory=msgspec.Raw)
    data: msgspec.Raw = msgspec.field(name="f:data", default_factory=msgspec.Raw)
    status: msgspec.Raw = msgspec.field(name="f:status", default_factory=msgspec.Raw)


class Writers(NamedTuple):
    """An object's field managers, by the part that they wrote."""

    # Those of its spec or data. A finalizer of theirs may have been copied from a manifest.
    content: tuple[str, ...] = ()
    # The one that wrote most of its status. A status that came along with a spec does not count.
    status: str = ""

    @classmethod
    def of(cls, entries: Iterable[ManagedFields]) -> Self:
        content, statuses = [], [(len("{}"), "")]
        for entry in entries:
            with suppress(ValueError):  # an aggregated API may send anything
                parts = msgspec.json.decode(entry.fields_v1, type=_Parts)
                if parts.spec or parts.data:
                    content.append(entry.manager)
                else:
                    statuses.append((len(parts.status), entry.manager))
        return cls(tuple(content), max(statuses, key=itemgetter(0))[1])


class Terminating(NamedTuple):
    namespace: str
    name: str
    uid: str
    # The deletionTimestamp: the end of the grace period, so it may lie ahead.
    due: float
    finalizers: tuple[str, ...]
    labels: Labels = ()
    owner_uids: tuple[str, ...] = ()
    # (finalizer, the field manager that added it)
    managers: tuple[tuple[str, str], ...] = ()
    writers: Writers = Writers()

    @classmethod
    def of(cls, meta: FullMeta, more_finalizers: Iterable[str] = ()) -> Self | None:
        if meta.deletion_timestamp is None or meta.ignored:
            return None
        finalizers = tuple(dict.fromkeys((*meta.finalizers, *more_finalizers)))
        managers = tuple((name, entry.manager) for name in finalizers for entry in meta.writers(f'"v:\\"{name}\\""'))
        return cls(
            sys.intern(meta.namespace),
            meta.name,
            meta.uid,
            meta.deletion_timestamp.timestamp(),
            _shared(finalizers),
            _shared(tuple(sorted(meta.labels.items()))),
            _shared(tuple(owner.uid for owner in meta.owner_references)),
            _shared(managers),
            _shared(Writers.of(meta.managed_fields)) if finalizers else Writers(),
        )


class Edit(NamedTuple):
    """The last write to a part of an object, as its managedFields record it."""

    # Unix time, in whole seconds.
    time: float
    manager: str

    @classmethod
    def of(cls, meta: FullMeta, *fields: str) -> Self | None:
        return max((cls(e.time.timestamp(), e.manager) for e in meta.writers(*fields) if e.time), default=None)


class NamespaceRecord(NamedTuple):
    labels: dict[str, str]
    terminating: Terminating | None = None
    # Reason -> the namespace controller's message.
    blocked_by: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, namespace: Namespace) -> Self:
        blocked = {
            _BLOCKING_CONDITIONS[condition.type]: shortened(condition.message, 4000)
            for condition in namespace.status.conditions
            if condition.status == "True" and condition.type in _BLOCKING_CONDITIONS
        }
        terminating = Terminating.of(namespace.metadata, namespace.spec.finalizers)
        return cls(namespace.metadata.labels, terminating, tuple(blocked.items()))


class LockRecord(NamedTuple):
    holder: str
    # 0 where the record does not say.
    duration: float
    # These two are on the holder's clock.
    acquired: float | None
    renewed: float | None
    # On the API server's clock.
    written: float | None = None
    # Whether an election wrote it, as far as its fields tell.
    elected: bool = True
    ignored: bool = False
    manager: str = ""
    labels: Labels = ()
    fixed_rate: bool = False
    created: float = 0

    @property
    def patience(self) -> float:
        """How long its holder waits for one renewal. A release overwrites the duration, so assume the usual one."""
        return (self.duration if self.holder else _USUAL_DURATION) / 3

    def same_renewal(self, other: "LockRecord") -> bool:
        return self[:4] == other[:4]

    @classmethod
    def of_lease(cls, lease: Lease) -> Self | None:
        """None for what is never a leader lock: a node's heartbeat or an API server's identity."""
        meta, spec = lease.metadata, lease.spec
        if (
            meta.namespace == NODE_LEASE_NAMESPACE
            or any(owner.kind == "Node" for owner in meta.owner_references)
            or "apiserver.kubernetes.io/identity" in meta.labels
            or meta.labels.get("k8s.io/component") == "kube-apiserver"
        ):
            return None
        times = _unix(spec.acquire_time), _unix(spec.renew_time)
        record = cls(spec.holder_identity or "", spec.lease_duration_seconds or 0, *times, elected=_is_elected(lease))
        return record._with_metadata(meta, '"f:renewTime"', '"f:holderIdentity"')

    @classmethod
    def of_annotation(cls, meta: FullMeta) -> Self | None:
        """The legacy lock on a ConfigMap or Endpoints, if there is a readable one."""
        if not meta.annotations.leader:
            return None
        try:
            fields = json.loads(meta.annotations.leader)
            # The Python client writes times without a zone.
            acquired, renewed = (
                _unix(datetime.fromisoformat(text)) if (text := fields.get(key)) else None
                for key in ("acquireTime", "renewTime")
            )
            # fabric8 names the duration its own way, and leaves the holder out on release.
            by_fabric8 = "leaseDuration" in fields
            holder = fields.get("holderIdentity") if by_fabric8 else fields["holderIdentity"]
            duration = _seconds(fields.get("leaseDuration" if by_fabric8 else "leaseDurationSeconds"))
            record = cls(str(holder or ""), duration, acquired, renewed, fixed_rate=by_fabric8)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            return None
        return record._with_metadata(meta, f'"f:{LEADER_ANNOTATION}"')

    def _with_metadata(self, meta: FullMeta, *fields: str) -> Self:
        written, manager = Edit.of(meta, *fields) or (None, "")
        return self._replace(
            holder=shortened(printable(self.holder), 300),
            written=written,
            manager=manager,
            created=_unix(meta.creation_timestamp) or 0,
            ignored=meta.ignored,
            fixed_rate=self.fixed_rate or manager.startswith(_FIXED_RATE_MANAGERS),
            labels=_shared(tuple(sorted(meta.labels.items()))),
        )


class Marked(NamedTuple):
    """What a metadata informer keeps of an object. Nearly every object is neither, and is not kept at all."""

    terminating: Terminating | None
    lock: LockRecord | None


def _is_elected(lease: Lease) -> bool:
    """Tells a leader lock from the heartbeats, mutexes and presence markers that are also kept in Leases."""
    meta, spec, holder = lease.metadata, lease.spec, lease.spec.holder_identity
    if spec.strategy:  # coordinated election, which writes no acquireTime
        return True
    if not holder:  # a release may blank every other field
        return spec.lease_transitions is not None
    # Heartbeats and mutexes leave fields out, and a member that marks its presence names the Lease after itself.
    if not (spec.acquire_time and spec.renew_time and spec.lease_duration_seconds) or holder == meta.name:
        return False
    if spec.lease_transitions is not None:
        return True
    # The Python client counts no transitions. Unlike a mutex it renews, and unlike a marker it belongs to no member.
    was_renewed = spec.renew_time - spec.acquire_time >= timedelta(seconds=1)
    return was_renewed and not meta.owner_references and f"-{holder}-" not in f"-{meta.name}-"


def _seconds(duration: object) -> float:
    """15, the Python client's "15", or fabric8's "PT15S" and 15.000000000. Anything else is unknown, and 0."""
    try:
        seconds = msgspec.convert(duration, timedelta, strict=False).total_seconds()
    except (msgspec.ValidationError, UnicodeError):
        return 0
    return seconds if 0 < seconds < 2**31 else 0


def _unix(time: datetime | None) -> float | None:
    return None if time is None else time.replace(tzinfo=time.tzinfo or UTC).timestamp()
