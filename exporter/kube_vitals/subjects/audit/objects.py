"""The fields of an audit.k8s.io event that kube-vitals reads. Request and response bodies are never decoded."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct, field


class Result(StrEnum):
    """What became of an event."""

    USED = "used"
    IGNORED = "ignored"
    DUPLICATE = "duplicate"
    LATE = "late"
    INVALID = "invalid"
    DROPPED = "dropped"


class UserExtra(Struct, frozen=True, gc=False):
    pod_uid: tuple[str, ...] | None = field(default=None, name="authentication.kubernetes.io/pod-uid")


class User(Struct, frozen=True, gc=False):
    username: str = ""
    extra: UserExtra | None = None


class Target(Struct, frozen=True, gc=False, rename="camel"):
    api_group: str | None = None
    api_version: str | None = None
    resource: str | None = None
    subresource: str | None = None
    namespace: str | None = None
    name: str | None = None


class Status(Struct, frozen=True, gc=False):
    code: int = 0
    message: str | None = None


class Event(Struct, frozen=True, gc=False, kw_only=True):
    id: str = field(default="", name="auditID")
    stage: str
    verb: str
    uri: str = field(name="requestURI")
    user: User = User()
    addresses: tuple[str, ...] | None = field(default=None, name="sourceIPs")
    user_agent: str | None = field(default=None, name="userAgent")
    target: Target | None = field(default=None, name="objectRef")
    status: Status | None = field(default=None, name="responseStatus")
    received: datetime = field(name="requestReceivedTimestamp")
    staged: datetime = field(name="stageTimestamp")
    annotations: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not (2000 <= self.received.year < 3000 and 2000 <= self.staged.year < 3000):
            raise ValueError("a timestamp is outside the years 2000 to 2999")


def unix_time(moment: datetime) -> float:
    """The API server writes UTC, so a time that has lost its zone on the way is UTC too."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
