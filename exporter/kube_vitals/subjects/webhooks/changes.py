"""Recent changes to each webhook's configuration, so that failures can be set beside them."""

from collections.abc import Iterable
from typing import NamedTuple

from kube_vitals.model.server_metrics import WebhookId
from kube_vitals.subjects.webhooks.catalog import Webhook

# Failures that are first seen later than this after a change are not said to follow it.
_SOON_AFTER = 120.0
# The API server's times are cut to whole seconds, and so are those of Events.
_CLOCK_SLACK = 1.0
_CHANGES_KEPT = 4
CREATED = "created its configuration"
_PARTS = {
    "rules": "rules",
    "failure_policy": "failurePolicy",
    "timeout_seconds": "timeoutSeconds",
    "namespace_selector": "namespaceSelector",
    "object_selector": "objectSelector",
}


class Change(NamedTuple):
    # Unix time.
    time: float
    manager: str
    # Such as "changed its caBundle".
    action: str


class ChangeLog:
    def __init__(self) -> None:
        self._known: dict[tuple[WebhookId, str], tuple[Webhook, list[Change]]] = {}

    def observe(self, webhooks: Iterable[Webhook]) -> None:
        previous, self._known = self._known, {}
        for webhook in webhooks:
            key = webhook.id, webhook.configuration
            if key in self._known:  # namesakes in one configuration, as old API versions allowed
                continue
            before, changes = previous.get(key, (None, []))
            if webhook.edit and (before is None or before.spec != webhook.spec):
                changes = [*changes, Change(*webhook.edit, _action(before, webhook))][-_CHANGES_KEPT:]
            self._known[key] = webhook, changes

    def just_before(self, webhook: Webhook, failures_seen: float, read_interval: float) -> Change | None:
        """Call errors are seen only when the counters are next read, up to `read_interval` late."""
        _, changes = self._known.get((webhook.id, webhook.configuration), (None, []))
        window = _SOON_AFTER + read_interval
        return next((c for c in reversed(changes) if -_CLOCK_SLACK <= failures_seen - c.time <= window), None)


def _action(before: Webhook | None, after: Webhook) -> str:
    if before is None:
        # Only the object's own record is left, which says who wrote last, but not what.
        is_new = after.edit and after.created and after.edit.time - after.created <= _CLOCK_SLACK
        return CREATED if is_new else "changed its configuration"
    old, new = before.spec.client_config, after.spec.client_config
    parts = ["caBundle"] * (old.ca_bundle != new.ca_bundle) + ["Service"] * (old.service != new.service)
    parts += [name for field, name in _PARTS.items() if getattr(before.spec, field) != getattr(after.spec, field)]
    return f"changed its {' and '.join(parts) or 'configuration'}"
