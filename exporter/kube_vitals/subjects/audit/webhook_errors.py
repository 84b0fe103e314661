"""Counts failed webhook calls by webhook, client and cause."""

from collections import Counter
from dataclasses import dataclass

from kube_vitals.subjects.audit.facts import FailedCall

MAX_SERIES = 1_000
# Past MAX_SERIES, new clients fold into one name. This much room is kept for the folded series.
MAX_FOLDED_SERIES = 200
_KEPT_SECONDS = 6 * 3600


@dataclass(slots=True)
class WebhookErrors:
    webhook: str
    controller: str
    cause: str
    count: int
    first_seen: float
    last_seen: float


class WebhookErrorTable:
    def __init__(self, refusals: Counter[str]) -> None:
        self._refusals = refusals
        self._errors: dict[tuple[str, str, str], WebhookErrors] = {}

    def add(self, call: FailedCall) -> None:
        key = (call.webhook, call.controller, call.cause)
        if key not in self._errors and len(self._errors) >= MAX_SERIES:
            self._refusals["audit_webhook_series"] += 1
            key = (call.webhook, "_other", call.cause)
        if key not in self._errors:
            if len(self._errors) >= MAX_SERIES + MAX_FOLDED_SERIES:
                return
            self._errors[key] = WebhookErrors(*key, 0, call.at, call.at)
        errors = self._errors[key]
        errors.count += 1
        errors.first_seen = min(errors.first_seen, call.at)
        errors.last_seen = max(errors.last_seen, call.at)

    def all(self) -> list[WebhookErrors]:
        return list(self._errors.values())

    def forget_old(self, now: float) -> None:
        self._errors = {key: errors for key, errors in self._errors.items() if now - errors.last_seen < _KEPT_SECONDS}
