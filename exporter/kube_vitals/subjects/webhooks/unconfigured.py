"""Webhooks from manifest files, which have counters and Events but no configuration object.

One whose configuration was just removed looks the same, so an Event must be newer than any removal that was seen, and
newer than the exporter's start, before which it would not have seen one.
"""

from collections.abc import Iterable, Set

from kube_vitals.model.server_metrics import Counters, WebhookCounter, WebhookId
from kube_vitals.subjects.webhooks.calls import CallHistory
from kube_vitals.subjects.webhooks.workloads import LONGEST_BACKOFF, FailedCreate

# The API servers may call a webhook for a moment after its configuration has gone.
_REMOVAL_TAKES = 3


class UnconfiguredWebhooks:
    def __init__(self, started: float) -> None:
        self._started = started
        # Unix times: when a name last had a configuration, and when the counters last showed that it ever blocked.
        self._configured_at: dict[str, float] = {}
        self._has_blocked_at: dict[WebhookId, float] = {}

    def note_configured(self, names: Iterable[str], now: float) -> None:
        recently = {name: at for name, at in self._configured_at.items() if now - at < LONGEST_BACKOFF}
        self._configured_at = recently | dict.fromkeys(names, now)

    def note_counters(self, counters: Counters, now: float) -> None:
        self._has_blocked_at = {id_: at for id_, at in self._has_blocked_at.items() if now - at < LONGEST_BACKOFF}
        for counter, value in counters.items():
            if value and isinstance(counter, WebhookCounter) and counter.what == "blocked":
                self._has_blocked_at[counter.webhook] = now

    def candidates(self, configured: Set[str]) -> dict[str, WebhookId]:
        """By name, those whose counters show that they have blocked requests."""
        return {id_.name: id_ for id_ in sorted(self._has_blocked_at) if id_.name not in configured}

    def is_current(self, failure: FailedCreate, now: float) -> bool:
        removed = self._configured_at.get(failure.webhook, self._started)
        return failure.last > max(now - LONGEST_BACKOFF, removed + _REMOVAL_TAKES)

    def was_removed(self, name: str, history: CallHistory, read_interval: float) -> bool:
        """Whether its configuration was seen to go, and nothing has called it since."""
        removed = self._configured_at.get(name)
        return removed is not None and (history.last_call or 0) <= removed + _REMOVAL_TAKES + 2 * read_interval
