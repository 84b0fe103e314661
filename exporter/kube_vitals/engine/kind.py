"""How a kind of finding is declared: its severity, its alert and its thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kube_vitals.settings import Settings

Severity = Literal["critical", "warning", "info"]
# In the order in which they are told.
Effect = Literal["controller", "webhook", "lock", "informer", "api_group", "workload", "namespace", "deletion"]

ALERT_PREFIX = "KubeVitals"

HOUR, DAY = 3600, 86400


class Threshold(NamedTuple):
    default: float
    unit: Literal["count", "share", "seconds"]


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    severity: Severity
    # Without its prefix.
    alert: str | None
    # For the manual. A threshold's name in braces stands for its default.
    when: str
    # Flags and the mixin name each `ALERT.setting`.
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    # The alert that pages instead, where the subject is a required one.
    page: str | None = None
    # The cluster keeps no record of when it began, so `since` is when it was first seen.
    timed_by_sight: bool = False
    # It is reported only when it explains another finding.
    only_as_cause: bool = False
    # What an incident is said to hold up if this is among its effects.
    effect: Effect | None = None

    def limit(self, settings: Settings, threshold: str) -> float:
        return settings.thresholds.get(f"{self.alert}.{threshold}", self.thresholds[threshold].default)
