"""What could not be seen."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from kube_vitals.model.sync import Failure


class Gap(NamedTuple):
    what: str
    reason: str
    detail: str

    @classmethod
    def of(cls, what: str, failure: Failure | None) -> Self:
        return (
            cls(what, failure.reason, failure.message) if failure else cls(what, "pending", "not read to the end yet")
        )


def listing(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
