"""What is kept of an API server's list of requests in flight."""

from typing import NamedTuple

from kube_vitals.model.resources import ResourceType

PATH = "/debug/api_priority_and_fairness/dump_requests"


class Collection(NamedTuple):
    """What one user loads. `namespace` is "" for all of them."""

    user: str
    type: ResourceType
    namespace: str


class BulkRead(NamedTuple):
    """A list, or a watch that is still being sent its first events. No two have the same fields."""

    collection: Collection
    is_watch: bool
    arrived: float


class Seat(NamedTuple):
    """A request at one priority level. `since` is the Unix time at which it began to wait, or to be served."""

    level: str
    user: str
    since: float


class Write(NamedTuple):
    user: str
    type: ResourceType


class Page(NamedTuple):
    """One answer. Its times are Unix times on the clock of the API server that gave it."""

    at: float
    executing: frozenset[BulkRead]
    queued: frozenset[BulkRead] = frozenset()
    # Requests of any verb and any client that wait, and those that are served at the same levels.
    waiting: tuple[Seat, ...] = ()
    served: tuple[Seat, ...] = ()
    writes: tuple[Write, ...] = ()
