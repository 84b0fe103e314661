"""What is known of the programs behind a user name. The list of requests names no pod."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from kube_vitals.model.resources import ObjectRef


class Life(NamedTuple):
    """One run of a container, past or present. Times are whole seconds on its node's clock."""

    workload: ObjectRef
    pod: str
    started: float
    ended: float | None = None
    # Whether it died, rather than was told to stop.
    crashed: bool = False
    out_of_memory: bool = False
    # When its pod last became a leader. Many controllers start their informers only then.
    elected: float = 0


class Accounts(Protocol):
    def is_controller(self, user: str) -> bool | None:
        """None if that cannot be known."""

    def lives(self, user: str) -> Sequence[Life] | None:
        """None if no pod is known to use the account."""

    def last_start(self) -> float:
        """When any controller last started or became a leader."""


class UnknownAccounts:
    """Stands in where the controllers signal is off."""

    def is_controller(self, user: str) -> None:
        return None

    def lives(self, user: str) -> None:
        return None

    def last_start(self) -> float:
        return 0
