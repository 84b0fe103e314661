"""The annotation by which a user accepts a problem: "true", or a date until which it holds, and then any reason."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from kube_vitals.model.text import shortened

IGNORE_ANNOTATION = "kube-vitals/ignore"
_FORM = re.compile(
    r"(?:true\b|(?:until[ =:]+)?(?P<day>\d{4}-\d\d-\d\d)(?P<time>T\d\d:\d\d(?::[\d.]*\d)?(?:Z|[-+]\d\d:\d\d)?)?(?!\w))"
    r"[\s,;:-]*(?:reason=)?(?P<reason>.*)",
    re.IGNORECASE | re.DOTALL,
)


class Ignore(NamedTuple):
    # Unix time. None where the annotation is not understood, and so has no effect.
    until: float | None
    reason: str = ""

    @classmethod
    def parse(cls, value: str) -> Self | None:
        """None where it asks for nothing. A day lasts to its end, in UTC."""
        if value.strip().lower() in ("", "false"):
            return None
        if not (found := _FORM.fullmatch(value.strip())):
            return cls(None)
        reason = shortened(found["reason"], 200)
        if not found["day"]:
            return cls(math.inf, reason)
        try:
            end = datetime.fromisoformat(found["day"] + (found["time"] or "")) + timedelta(days=not found["time"])
        except (ValueError, OverflowError):
            return cls(None)
        return cls(end.replace(tzinfo=end.tzinfo or UTC).timestamp(), reason)

    @property
    def seconds_left(self) -> float:
        return (self.until or 0) - datetime.now(UTC).timestamp()


def is_ignored(value: str) -> bool:
    ignore = Ignore.parse(value) if value else None
    return ignore is not None and ignore.seconds_left > 0
