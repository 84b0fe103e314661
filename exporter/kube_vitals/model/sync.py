"""How an informer's sync went, whoever ran it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType


class Reason(StrEnum):
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    CONVERSION = "conversion"
    UNAVAILABLE = "unavailable"
    THROTTLED = "throttled"
    TIMEOUT = "timeout"
    OTHER = "other"


_REASON_BY_STATUS = {
    403: Reason.FORBIDDEN,
    404: Reason.NOT_FOUND,
    408: Reason.TIMEOUT,
    429: Reason.THROTTLED,
    502: Reason.UNAVAILABLE,
    503: Reason.UNAVAILABLE,
    504: Reason.TIMEOUT,
}


def classify(status: int, message: str) -> Reason:
    # A broken conversion webhook hides behind 500, and behind 429 while the watch cache is cold.
    if "conversion webhook for" in message:
        return Reason.CONVERSION
    return _REASON_BY_STATUS.get(status, Reason.OTHER)


class Failure(NamedTuple):
    reason: Reason
    message: str


@dataclass(slots=True)
class SyncState:
    synced: bool = False
    # Seconds that the last completed sync took, failed attempts included.
    duration: float | None = None
    syncs: int = 0
    # Set while the last attempt failed.
    failure: Failure | None = None
    failures: Counter[Reason] = field(default_factory=Counter)
    # Unix time at which the present spell of not being synced began.
    unsynced_since: float | None = None
    # Whether `duration` includes a wait for a right or for the type to exist, which is no slowness.
    waited_for_access: bool = False
    # Whether it is the requests in flight, not the audit stream, that show an audited informer as not synced.
    seen_in_flight: bool = False


def merged(states: Sequence[SyncState]) -> SyncState:
    """Several informers as one: the least synced, the longest duration, summed counters."""
    if len(states) == 1:
        return states[0]
    failures = [state.failure for state in states if state.failure]
    timed = [state for state in states if state.duration is not None]
    longest = max(timed, key=lambda state: state.duration or 0, default=SyncState())
    return SyncState(
        synced=all(state.synced for state in states),
        duration=longest.duration,
        waited_for_access=longest.waited_for_access,
        syncs=sum(state.syncs for state in states),
        # A refusal by RBAC raises no alert for the exporter's own informers, so it must not mask another failure.
        failure=min(failures, key=lambda failure: failure.reason is Reason.FORBIDDEN, default=None),
        failures=sum((state.failures for state in states), Counter()),
        unsynced_since=min((state.unsynced_since for state in states if state.unsynced_since), default=None),
    )


class InformerRow(NamedTuple):
    """One published informer. `source` is `self`, `probe`, `audit` or `inflight`."""

    source: str
    controller: str
    type: ResourceType
    state: SyncState
