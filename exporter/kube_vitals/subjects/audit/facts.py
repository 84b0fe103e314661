"""Reduces an audit event to the few facts that the trackers need. Each fact is small, whatever the event's size."""

from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote_plus

from msgspec import Struct

from kube_vitals.model.resources import LEASES, LOCK_KINDS, ObjectRef, ResourceType
from kube_vitals.model.sync import Failure, classify
from kube_vitals.model.text import shortened
from kube_vitals.subjects.audit import clients
from kube_vitals.subjects.audit.objects import Event, Status, Target, unix_time
from kube_vitals.subjects.audit.webhook_causes import failed_calls

# The longest name that Kubernetes allows. A request can put anything in its path, and a label must not grow with it.
_MAX_NAME = 253
_MAX_USER = 512
# A watch that names no timeout is ended by the API server within an hour.
_LONGEST_WATCH = 3600
# A streaming list that the server does not support, and an expired resource version: informers go on to list.
_ROUTINE_REFUSALS = (400, 410, 422)
_NO_STATUS = Status()
# Thousands of replicas can fail alike, so they share one copy of the message.
_shared_failure = lru_cache(maxsize=1024)(Failure)


class Action(IntEnum):
    LIST = 0
    NEXT_PAGE = 1
    WATCH = 2
    STREAMING_LIST = 3
    WATCH_ENDED = 4
    # Not from the audit stream: the API server's list of requests in flight shows that a streaming list is complete.
    STREAM_LOADED = 5


class Step(Struct, frozen=True, gc=False, array_like=True):
    """One thing that a client did with one collection."""

    at: float
    action: Action
    # When the answer ended or, for an accepted watch, when it was due to end.
    until: float
    # Whether the request is spelt as only an informer spells it.
    typical: bool
    accepted: bool = True
    failure: Failure | None = None
    # For WATCH_ENDED and STREAM_LOADED: when that watch began.
    began: float = 0


class Read(Struct, frozen=True, gc=False, array_like=True, tag=0, tag_field="kind"):
    controller: str
    type: ResourceType
    process: int
    # Stands for the version, namespace and selectors.
    scope: int
    step: Step

    @property
    def at(self) -> float:
        return self.step.at


class LockWrite(Struct, frozen=True, gc=False, array_like=True, tag=1, tag_field="kind"):
    """A write to an object that may be a leader lock."""

    at: float
    lock: ObjectRef
    seconds: float
    failure: str
    by_elector: bool


class FailedCall(Struct, frozen=True, gc=False, array_like=True, tag=2, tag_field="kind"):
    at: float
    webhook: str
    controller: str
    cause: str


Fact = Read | LockWrite | FailedCall


def facts_of(event: Event) -> list[Fact]:
    target = event.target
    if not (target and target.resource) or event.stage == "RequestReceived" or clients.is_exporter(event):
        return []
    type_ = ResourceType(target.api_group or "", target.resource)
    if max(len(type_.group), len(type_.resource)) > _MAX_NAME or len(event.user.username) > _MAX_USER:
        return []
    status = event.status or _NO_STATUS
    facts: list[Fact] = []
    if event.verb in ("list", "watch"):
        if clients.is_controller(event):
            facts += _reads(event, target, type_, status)
    elif event.verb in ("update", "patch") and type_ in LOCK_KINDS:
        facts += _lock_writes(event, target, type_, status)
    if event.stage != "ResponseStarted":
        for webhook, cause in failed_calls(status, event.annotations, type_):
            controller = clients.bounded_name(event.user.username)
            facts.append(FailedCall(unix_time(event.staged), webhook[:_MAX_NAME], controller, cause))
    return facts


def _reads(event: Event, target: Target, type_: ResourceType, status: Status) -> list[Read]:
    query = dict(pair.partition("=")[::2] for pair in event.uri.partition("?")[2].split("&"))
    selectors = unquote_plus(query.get("labelSelector", "")), unquote_plus(query.get("fieldSelector", ""))
    scope = hash((target.api_version, target.namespace or "", selectors))
    process = clients.process_of(event)
    return [Read(event.user.username, type_, process, scope, step) for step in _steps(event, query, status)]


def _steps(event: Event, query: dict[str, str], status: Status) -> list[Step]:
    received, staged = unix_time(event.received), unix_time(event.staged)
    version = query.get("resourceVersion", "")
    resumes = version not in ("", "0")
    if event.verb == "watch":
        streams = query.get("sendInitialEvents", "").lower() == "true"
        action, typical = (Action.STREAMING_LIST, True) if streams else (Action.WATCH, resumes)
    elif query.get("continue"):
        action, typical = Action.NEXT_PAGE, False
    else:
        # client-go's first list is ?limit=500&resourceVersion=0, and a relist names the last version that it saw.
        first = version == "0" and query.get("limit") == "500"
        action, typical = Action.LIST, first or (resumes and "resourceVersionMatch" not in query)

    if status.code >= 400:
        routine = status.code == 410 or (action is Action.STREAMING_LIST and status.code in _ROUTINE_REFUSALS)
        failure = None if routine else _shared_failure(classify(status.code, status.message or ""), _described(status))
        return [Step(received, action, staged, typical, accepted=False, failure=failure)]
    if event.verb == "list":
        return [Step(received, action, staged, typical and not clients.has_unlogged_watches(event))]
    timeout = query.get("timeoutSeconds", "")
    seconds = int(timeout) if timeout.isdecimal() and len(timeout) < 7 else 0
    due = received + (seconds or _LONGEST_WATCH)
    started = Step(received, action, due, typical)
    if event.stage == "ResponseStarted":
        return [started]
    # The end of a watch also proves its start, which may have been lost or have come before the stream was joined.
    return [started, Step(staged, Action.WATCH_ENDED, due, typical, began=received)]


def _lock_writes(event: Event, target: Target, type_: ResourceType, status: Status) -> list[LockWrite]:
    lock = type_.ref(target.namespace or "", target.name or "")
    if not lock.name or max(len(lock.namespace), len(lock.name)) > _MAX_NAME or target.subresource:
        return []
    is_identity = type_ == LEASES and event.user.username == clients.API_SERVER and "apiserver-" in lock.name
    # A conflict is a race that a candidate lost, or a stale copy that the holder reads again at once.
    if lock.namespace == "kube-node-lease" or is_identity or status.code == 409 or "dryRun=" in event.uri:
        return []
    # The API server makes up a 200 for a request that it never answered.
    failed = status.code >= 400 or status.message == "Connection closed early"
    ended = unix_time(event.staged)
    seconds = max(0.0, ended - unix_time(event.received))
    by_elector = (event.user_agent or "").endswith("leader-election")
    return [LockWrite(ended, lock, seconds, _described(status) if failed else "", by_elector)]


def _described(status: Status) -> str:
    return shortened(status.message or f"HTTP {status.code}")
