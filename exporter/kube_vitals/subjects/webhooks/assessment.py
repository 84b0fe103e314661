from typing import NamedTuple

from kube_vitals.subjects.webhooks.calls import CallHistory, Calls
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.state import WebhookVerdict
from kube_vitals.subjects.webhooks.workloads import FailedCreate


class WebhookAssessment(NamedTuple):
    """All that is known of one webhook at one moment."""

    verdict: WebhookVerdict
    history: CallHistory
    recent: Calls
    # Since each API server started: all that a short look has of the past.
    lifetime: Calls
    blocked: list[FailedCreate]
    # The share of its time-out that its recent successful calls took.
    timeout_used: float | None = None
    # Where it fails open and still blocks: all the webhooks, itself among them, whose time-outs add up.
    hangs_with: tuple[Webhook, ...] = ()

    @property
    def title(self) -> str:
        return f"webhook {self.verdict.webhook.id.name}"
