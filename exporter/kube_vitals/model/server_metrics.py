"""What is read from one answer of the API server's /metrics."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType


class WebhookId(NamedTuple):
    """All that the API server's counters know a webhook by."""

    name: str
    phase: str


class WebhookCounter(NamedTuple):
    """`what` is calls, denials, blocked, bypassed, cancelled, seconds, or a cumulative bucket's upper bound."""

    webhook: WebhookId
    what: str | float


# One of the histogram's bounds. Nodes and small types make many streaming lists, nearly all of them quicker.
QUICK_WATCH_LIST_SECONDS = 0.8


class WatchListCounter(NamedTuple):
    """`what` is count, sum, or quick: the count of those that took up to QUICK_WATCH_LIST_SECONDS."""

    type: ResourceType
    what: str


class PolicyErrorCounter(NamedTuple):
    """Evaluations of an admission policy that surely ended in an error. `binding` is empty for match conditions."""

    phase: str
    policy: str
    binding: str


class WriteCounter(NamedTuple):
    """Writes to a type that ended with this HTTP code. All successes count as 200."""

    type: ResourceType
    verb: str
    code: int


Counters = dict[WebhookCounter | WatchListCounter | PolicyErrorCounter | WriteCounter, float]


@dataclass
class ServerMetrics:
    # The process's start time, the only thing that tells API servers apart.
    process: str = ""
    counters: Counters = field(default_factory=lambda: defaultdict(float))
    objects: dict[ResourceType, float] = field(default_factory=dict)
    sizes: dict[ResourceType, float] = field(default_factory=dict)
    # That start time as a Unix time.
    started: float = 0


class Increments(NamedTuple):
    counters: Counters
    # Unix time of the reading that they are counted from.
    since: float
