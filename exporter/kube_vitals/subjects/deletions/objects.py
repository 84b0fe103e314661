"""What a stuck object says of itself, and the storage objects that a volume waits for."""

import re
from datetime import datetime
from typing import Any, NamedTuple, Self

import msgspec

from kube_vitals.model.events import Event
from kube_vitals.model.objects import Object, Schema
from kube_vitals.model.sync import Failure
from kube_vitals.model.text import shortened

# Most conditions are good when true. These are the two families whose sense is plain from their names.
_BAD_WHEN_TRUE = re.compile(r"Error|Fail|Degraded|Stalled|Stuck|Blocked|NotReady|Unavailable|Unhealthy|^Terminal")
_BAD_WHEN_FALSE = re.compile(r"(Ready|Synced|Available|Healthy|Succeeded|Success|Reconciled|Deleted|Operation)$")


class Statement(NamedTuple):
    """A Warning Event or a failing condition."""

    # Unix time; 0 if it has none.
    time: float
    heading: str
    message: str

    @classmethod
    def of_event(cls, event: Event) -> Self:
        return cls(max(event.times(), default=0), shortened(event.reason, 100), shortened(event.message))


class _Condition(Schema, frozen=True):
    type: str = ""
    status: str = ""
    reason: str | None = None
    message: str | None = None
    last_transition_time: datetime | None = None

    @property
    def is_failing(self) -> bool:
        if _BAD_WHEN_TRUE.search(self.type):
            return self.status == "True"
        return self.status == "False" and bool(_BAD_WHEN_FALSE.search(self.type))


class CustomObject(Object, frozen=True):
    # A custom type's status can have any form.
    status: Any = None

    def failing_condition(self) -> Statement | None:
        """The newest that has a message."""
        entries = self.status.get("conditions") if isinstance(self.status, dict) else None
        failing = []
        for entry in entries if isinstance(entries, list) else ():
            try:
                condition = msgspec.convert(entry, _Condition)
            except msgspec.ValidationError:
                continue
            if condition.message and condition.is_failing:
                changed = condition.last_transition_time.timestamp() if condition.last_transition_time else 0
                heading = f"{condition.type}={condition.status}{f' ({condition.reason})' if condition.reason else ''}"
                failing.append(Statement(changed, shortened(heading, 100), shortened(condition.message)))
        return max(failing, default=None)


class ClaimReference(Schema, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _VolumeSpec(Schema, frozen=True):
    claim_ref: ClaimReference | None = None


class _VolumeStatus(Schema, frozen=True):
    phase: str = ""


class PersistentVolume(Object, frozen=True):
    spec: _VolumeSpec = _VolumeSpec()
    status: _VolumeStatus = _VolumeStatus()

    def bound_claim(self) -> ClaimReference | None:
        """A volume keeps its claimRef after the claim has gone."""
        return None if self.status.phase in ("Released", "Failed", "Available") else self.spec.claim_ref


class _AttachmentSource(Schema, frozen=True):
    persistent_volume_name: str = ""


class _AttachmentSpec(Schema, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: _AttachmentSource = _AttachmentSource()


class _VolumeError(Schema, frozen=True):
    message: str = ""


class _AttachmentStatus(Schema, frozen=True):
    detach_error: _VolumeError | None = None


class VolumeAttachment(Object, frozen=True):
    spec: _AttachmentSpec = _AttachmentSpec()
    status: _AttachmentStatus = _AttachmentStatus()


class Attachment(NamedTuple):
    name: str
    volume: str
    node: str
    attacher: str
    detach_error: str

    @classmethod
    def of(cls, found: VolumeAttachment) -> Self:
        spec, error = found.spec, found.status.detach_error
        message = shortened(error.message) if error else ""
        return cls(found.metadata.name, spec.source.persistent_volume_name, spec.node_name, spec.attacher, message)


class Explanation(NamedTuple):
    """All that was read about one stuck object."""

    event: Statement | None = None
    condition: Statement | None = None
    # Of a volume.
    claim: ClaimReference | None = None
    # Why some of this could not be read.
    failure: Failure | None = None


class ClaimSource(Schema, frozen=True):
    claim_name: str = ""


class Volume(Schema, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Schema | None = None


class PodSpec(Schema, frozen=True):
    node_name: str = ""
    volumes: tuple[Volume, ...] = ()


class PodStatus(Schema, frozen=True):
    phase: str = ""


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    def claims(self) -> set[str]:
        named = {
            volume.persistent_volume_claim.claim_name for volume in self.spec.volumes if volume.persistent_volume_claim
        }
        return named | {f"{self.metadata.name}-{volume.name}" for volume in self.spec.volumes if volume.ephemeral}
