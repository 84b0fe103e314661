"""Whether the objects of a custom type still get a status, as their managed fields show."""

from typing import NamedTuple

import msgspec

from kube_vitals.model.cache import Key
from kube_vitals.model.dated import Writes

# Of many waiting objects, this many of the oldest and of the newest are kept.
_KEPT_AT_EACH_END = 4
# An object that waited this long while others were answered was left out on purpose.
_PASSED_OVER_AFTER = 60
# A status that one of these wrote was only copied from a manifest.
_DEPLOY_TOOLS = ("kubectl", "helm", "argocd", "kustomize", "before-first-apply")


class Waiting(NamedTuple):
    since: float
    # Whether it has a status from before its last change. If not, it has none at all.
    changed: bool
    # Whether a read of the whole object showed it waiting. Metadata only gives the suspicion.
    confirmed: bool = False
    # Whether it was written to since that read. Before Kubernetes 1.25, a new status leaves no trace in metadata.
    touched: bool = False


class _Fields(msgspec.Struct):
    status: dict[str, msgspec.Raw] = msgspec.field(name="f:status", default_factory=dict)


def status_of(writes: Writes) -> tuple[float, str, Waiting | None]:
    """When an object's status was last written (0 if never), by whom, and whether it seems to wait for one."""
    written = changed = 0.0
    manager, reports_generation = "", False
    for name, time, fields in writes.entries:
        has_status = b'"f:status"' in fields
        if b'"f:spec"' in fields:
            changed = max(changed, time)
            # Where status is no subresource, one write can hold both. A spec can also hold a template with a status.
            has_status = has_status and not name.startswith(_DEPLOY_TOOLS) and _has_own_status(fields)
        if has_status and time >= written:
            # Conditions that are an atomic list do not show their fields.
            reports_generation = b'"f:observedGeneration"' in fields or b'"f:conditions":{}' in fields
            written, manager = time, name
    if writes.deleted or not writes.entries:
        return written, manager, None
    if not written:
        return written, manager, Waiting(writes.created, changed=False)
    lags = reports_generation and changed >= written and writes.generation > 1
    return written, manager, Waiting(changed, changed=True) if lags else None


def _has_own_status(fields: bytes) -> bool:
    try:
        return bool(msgspec.json.decode(fields, type=_Fields).status)
    except ValueError:  # an aggregated API may send anything, and that must not fail its type's watch
        return False


class StatusWrites:
    __slots__ = ("answered", "last", "manager", "namespaces", "passed_over", "waiting")

    def __init__(self) -> None:
        # When any object's status was last written, and by which field manager.
        self.last = 0.0
        self.manager = ""
        self.waiting: dict[Key, Waiting] = {}
        # Up to two of those in which an object has a status.
        self.namespaces: tuple[str, ...] = ()
        self.answered = 0
        self.passed_over = 0

    def observe(self, key: Key, written: float, manager: str, waiting: Waiting | None) -> None:
        """`written` is 0 for an object with no status."""
        if written:
            self.answered += 1
            if len(self.namespaces) < 2 and key[0] not in self.namespaces:
                self.namespaces += (key[0],)
            if written > self.last:
                self.last, self.manager = written, manager
        known = self.waiting.pop(key, None)
        if waiting:
            self.waiting[key] = known._replace(touched=known.changed) if known and written < known.since else waiting
        if self.waiting:
            self._prune()

    def unanswered(self) -> dict[Key, Waiting]:
        """The objects that have waited since the last status was written, where siblings give reason to expect one."""
        if self.answered <= self.passed_over:
            return {}
        # A controller whose work all lies in one namespace may be confined to it.
        return {
            key: waiting
            for key, waiting in self.waiting.items()
            if waiting.since >= self.last and (len(self.namespaces) > 1 or key[0] in self.namespaces)
        }

    def note_read(self, key: Key, *, waits: bool) -> None:
        if not waits:
            self.waiting.pop(key, None)
        elif key in self.waiting:
            self.waiting[key] = self.waiting[key]._replace(confirmed=True, touched=False)

    def _prune(self) -> None:
        for key in [key for key, waiting in self.waiting.items() if waiting.since < self.last - _PASSED_OVER_AFTER]:
            self.passed_over += not self.waiting.pop(key).changed
        if len(self.waiting) > 4 * _KEPT_AT_EACH_END:
            by_age = sorted(self.waiting.items(), key=lambda item: item[1].since)
            self.waiting = dict(by_age[:_KEPT_AT_EACH_END] + by_age[-_KEPT_AT_EACH_END:])
